"""Reading and checking requests, and searching their tools."""

from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._calls import call, source

Format = Literal["anthropic", "openai-chat", "openai-responses", "gemini"]


@dataclass(frozen=True)
class Converted:
    """A request, and what was skipped or mended in making it."""

    body: Any
    format: Format
    notes: list[str]


def read(
    session: object,
    *,
    to: Format | None = None,
    model: str | None = None,
    after_compaction: bool = False,
) -> Converted:
    """A request or a recorded session, as a request in format `to` or in its own.

    `session` is a path, JSON text, a request or a list of messages. With `after_compaction`, only
    what the model saw after the host's last compaction is read.
    """
    texts: list[object] = []
    place = source(session, texts, after_compaction)
    return Converted(**call("read", *texts, source=place, to=to, model=model))


def check(
    request: object, *, format: Format | None = None, model: str | None = None
) -> list[dict[str, str]]:
    """Each provider rule that `request` breaks, as its `place` and its `rule`."""
    violations: list[dict[str, str]] = call("check", request, format=format, model=model)
    return violations


def recall_tool(format: Format) -> dict[str, Any]:
    """The definition of the tool whose calls `Window.answer_recall` answers."""
    definition: dict[str, Any] = call("recall_tool", format=format)
    return definition


class Catalog:
    """A search index over tool definitions: a list, an MCP `tools/list` reply or a request."""

    def __init__(self, tools: object) -> None:
        self._index = _native.Tools(tools)

    def search(self, query: str, limit: int = 5) -> list[str]:
        """The names of the best matches for words, a name, `select:a,b`, a glob or `/regex/`."""
        return self._index.search(query, limit)
