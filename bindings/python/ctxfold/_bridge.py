"""What the adapters share. `bindings/shared/src/bridge` describes parts and edits."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _requests
from ._calls import call
from ._window import Answer, Fitted, Host, Window

M = TypeVar("M")
Part = dict[str, Any]
Edit = dict[str, Any]

RECALL = _requests.recall_tool("anthropic")
SILENT: Part = {"kind": "silent"}


def text(value: str) -> Part:
    return {"kind": "text", "text": value}


def media(mime: str | None, data: object = None, url: str | None = None) -> Part:
    header, comma, payload = (url or "").partition(";base64,")
    if comma and header.startswith("data:"):
        mime, data, url = header.removeprefix("data:"), payload, None
    return {"kind": "media", "mime": mime, "data": data, "url": url}


def other(value: object, link: str | None = None) -> Part:
    """A part that is only counted, and so may hold anything."""
    return {"kind": "other", "value": json.loads(json.dumps(value, default=str)), "id": link}


def tool(name: str, description: str | None, schema: object) -> dict[str, object]:
    return {"name": name, "description": description or "", "input_schema": schema}


@dataclass(frozen=True)
class Bridge(Generic[M]):
    """Fits the messages of one framework."""

    window: Window
    describe: Callable[[M], tuple[bool, list[Part]]]
    """Whether a message is the assistant's, and its parts."""
    build: Callable[[M | None, Edit], list[M]]
    """The messages for an edit, given its source."""

    def _request(self, messages: Sequence[M], around: dict[str, object]) -> dict[str, object]:
        described = [{"assistant": own, "parts": it} for own, it in map(self.describe, messages)]
        return {"system": [], "tools": [], **around, "messages": described}

    def _fitting(
        self, messages: Sequence[M], around: dict[str, object]
    ) -> Callable[[Host], Fitted[list[M]]]:
        originals, request = list(messages), self._request(messages, around)

        def apply(edit: int | Edit) -> list[M]:
            if isinstance(edit, int):
                return [originals[edit]]
            return self.build(None if edit["source"] is None else originals[edit["source"]], edit)

        def fit(host: Host) -> Fitted[list[M]]:
            outcome, edits = self.window._engine.fit_bridged(request, host)
            return Fitted(
                outcome, lambda _: [it for edit in json.loads(edits) for it in apply(edit)]
            )

        return fit

    def fit(self, messages: Sequence[M], around: dict[str, object]) -> Fitted[list[M]]:
        """`around` holds `model`, `system`, `tools`, `max_tokens` and `thinking`."""
        return self.window._run(self._fitting(messages, around))

    async def afit(self, messages: Sequence[M], around: dict[str, object]) -> Fitted[list[M]]:
        return await self.window._arun(self._fitting(messages, around))

    def recall(self, messages: Sequence[M], model: str | None, arguments: object) -> Answer:
        texts = (arguments, self._request(messages, {"model": model}))
        return Answer(**call("answer_recall", *texts, engine=self.window._engine, bridged=True))
