"""The front door."""

import asyncio
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar

from . import _native, _summary
from ._calls import Path, call, in_thread, off_loop, source
from ._ledger import Ledger, Report
from ._objects import plain
from ._requests import Format
from ._summary import Summarizer
from ._workspace import Workspace

R = TypeVar("R")
T = TypeVar("T")
Host = Callable[[str, _native.Reply], None] | None


class Limit(TypedDict, total=False):
    """Bounds on the tokens that a fold spends on a segment."""

    floor: int
    cap: int
    priority: int


class Deferral(TypedDict, total=False):
    """How tool definitions are deferred behind a search tool."""

    threshold: int
    always_load: Sequence[str]
    portable: bool


@dataclass(frozen=True)
class Attachment:
    """A named text for every request. Over their share, those of low priority are sliced first."""

    name: str
    text: str
    priority: int = 0


@dataclass(frozen=True)
class FoldInfo:
    """The fold that a fitted request holds."""

    handle: str
    """Names the originals. With `.N` it names the one that the record labels `#N`."""
    number: int
    """How many folds the history has needed, this one included."""
    replaced: int
    """How many messages the record stands for."""
    cut: int
    """How many texts were cut in the messages that stay."""
    is_new: bool
    """Whether it came after the model's last reply, so that the prefix has changed."""


class Answer(NamedTuple):
    """The result of a model's call of the recall tool."""

    text: str
    is_error: bool


class Fitted(Generic[R]):
    """A request that fits its budget and is valid for its provider."""

    body: R
    """What to send, in the form that was given. Untouched messages are the very same objects."""
    format: Format
    tokens: int
    original_tokens: int
    budget: int
    fold: FoldInfo | None
    notes: list[str]
    """Repairs, a summary that failed, and originals that are gone."""
    headers: dict[str, str]
    """Headers to send with it."""

    def __init__(self, outcome: _native.Outcome, body: Callable[[str], R]) -> None:
        summary = json.loads(outcome.summary())
        fold, key = summary.pop("fold"), summary.pop("list")
        vars(self).update(summary)
        self.body, self.fold, self._outcome = body(key), fold and FoldInfo(**fold), outcome

    @functools.cached_property
    def ledger(self) -> Ledger:
        """Where its tokens go."""
        return Ledger._of(json.loads(self._outcome.ledger()))

    def observe(self, reply: object) -> bool:
        """Corrects later counts by the usage in the provider's `reply`, if it holds any."""
        return self._outcome.observe(reply)

    def observe_error(self, error: object) -> bool:
        """Whether the provider's `error` is an overflow. If so, the next fit is smaller."""
        return self._outcome.observe_error(str(error) if isinstance(error, Exception) else error)

    def __repr__(self) -> str:
        return f"<Fitted: {self.tokens:,} of {self.budget:,} tokens, fold={self.fold}>"

    def _repr_html_(self) -> str:
        sizes = f"{self.original_tokens:,} → {self.tokens:,} tokens of {self.budget:,}"
        return f"<p>{sizes}</p>{self.ledger._repr_html_()}"


def _snapshot(request: object) -> Any:
    """A copy as deep as the list of messages, which the caller may go on adding to."""
    if isinstance(request, str):
        return request
    if isinstance(request, bytes):
        return request.decode(errors="replace")
    copy = plain(request) if isinstance(request, Mapping | Sequence) else request
    if isinstance(copy, dict):
        for key in ("messages", "input", "contents"):
            if isinstance(copy.get(key), list | tuple):
                copy[key] = list(copy[key])
    return copy


def _patched(request: Any, fields: dict[str, Any], key: str) -> Any:
    """`request` with the changed `fields`, among whose messages an index stands for its own."""
    is_bare = isinstance(request, list)
    if isinstance(fields.get(key), list):
        originals = request if is_bare else request[key]
        fields[key] = [originals[item] if type(item) is int else item for item in fields[key]]
    return fields[key] if is_bare else {**request, **fields}


class Window:
    """Fits requests into a token budget.

    Keep one for as long as the agent runs: it remembers counts and folds. It serves any number of
    conversations and threads. It pickles as its options, so a copy shares originals only through
    an `archive`.

    Args:
        model: Count for this model. By default each request's own.
        budget: The most input tokens. By default what the model allows.
        reserved_output: Tokens to set aside for the reply. By default the request's own limit.
        format: The format of requests. By default it is recognised.
        tokenizer: A tokenizer's name or a tokenizer.json, in place of the model's own.
        pins: No fold drops a message that contains one of these texts.
        attachments: Texts to add to every request.
        limits: Bounds on what a fold spends, by segment.
        workspace: The folder whose instructions, memory and todo list each fold reads.
        defer_tools: Defer tool definitions behind a search tool; see `answer_tool_search`.
        archive: An SQLite file or a postgres:// URL for originals. By default they are in memory.
        archive_cap: Keep the archive under this many bytes.
        scope: Use a part of the archive that no other scope sees.
        summarizer: Adds a model's prose to each fold. If it fails, the fold is made without.
        summary_context: The most tokens in one prompt with its reply; 32,000 by default.
        summary_parts: The most prompts that a history is split into; 4 by default.
        summary_timeout: How many seconds a fold waits for them; 60 by default.
    """

    def __init__(
        self,
        model: str | None = None,
        budget: int | None = None,
        *,
        reserved_output: int | None = None,
        format: Format | None = None,
        tokenizer: Path | None = None,
        pins: Sequence[str] = (),
        attachments: Sequence[Attachment] = (),
        limits: Mapping[str, Limit] | None = None,
        workspace: Path | Workspace | None = None,
        defer_tools: bool | Deferral = False,
        archive: Path | None = None,
        archive_cap: int | None = None,
        scope: str | None = None,
        summarizer: Summarizer | None = None,
        summary_context: int | None = None,
        summary_parts: int | None = None,
        summary_timeout: float | None = None,
    ) -> None:
        if workspace is not None and not isinstance(workspace, Workspace):
            workspace = Workspace(workspace)
        options = {
            "model": model,
            "budget": budget,
            "reserved_output": reserved_output,
            "format": format,
            "tokenizer": tokenizer,
            "pins": pins,
            "attachments": attachments,
            "limits": limits,
            "workspace": workspace._native() if workspace else None,
            "deferral": {}
            if defer_tools is True
            else None
            if defer_tools is False
            else defer_tools,
            "archive": archive,
            "archive_cap": archive_cap,
            "scope": scope,
            "summary_context": summary_context,
            "summary_parts": summary_parts,
            "summary_timeout": summary_timeout,
        }
        self.__setstate__((options, summarizer))

    def __getstate__(self) -> tuple[Mapping[str, object], Summarizer | None]:
        return self._options, self._summarizer

    def __setstate__(self, state: tuple[Mapping[str, object], Summarizer | None]) -> None:
        self._options, self._summarizer = state
        self._engine = _native.Engine(self._options)

    def __repr__(self) -> str:
        return f"Window(model={self._options['model']!r}, budget={self._options['budget']!r})"

    def fit(self, request: R) -> Fitted[R]:
        """Fits a request, a list of messages, or the JSON text of either.

        Any part of it may be an object of a provider's SDK. The request itself is not changed.
        """
        return self._run(self._fitting(request))

    async def afit(self, request: R) -> Fitted[R]:
        """As `fit`, off the event loop. An async summariser runs on that loop."""
        return await self._arun(self._fitting(request))

    def _fitting(self, request: R) -> Callable[[Host], Fitted[R]]:
        own = _snapshot(request)

        def body(change: str | None, key: str) -> Any:
            if isinstance(request, bytes):
                return request if change is None else change.encode()
            if change is None or isinstance(own, str):
                return change or own
            fields = own if isinstance(own, dict | list) else plain(own)
            return _patched(fields, json.loads(change), key)

        def fit(host: Host) -> Fitted[R]:
            outcome, change = self._engine.fit(own, host)
            return Fitted(outcome, functools.partial(body, change))

        return fit

    def _run(self, work: Callable[[Host], T]) -> T:
        if self._summarizer is None:
            return work(None)
        with _summary.host(self._summarizer, None) as host:
            return in_thread(lambda: work(host)).result()

    async def _arun(self, work: Callable[[Host], T]) -> T:
        if self._summarizer is None:
            return await off_loop(lambda: work(None))
        with _summary.host(self._summarizer, asyncio.get_running_loop()) as host:
            return await off_loop(lambda: work(host))

    def recall(
        self,
        request: object = None,
        *,
        handle: str | None = None,
        query: str | None = None,
        lines: tuple[int, int] | None = None,
        budget: int | None = None,
    ) -> str:
        """Originals: the one behind `handle`, or the passages that best match `query`.

        `request` may be the whole history or a fitted one, and a search covers that conversation
        alone. Without it, a search covers all of the archive in this window's scope.
        """
        texts = () if request is None else (_snapshot(request),)
        wanted = {"handle": handle, "query": query, "lines": lines, "budget": budget}
        return str(call("recall", *texts, engine=self._engine, **wanted))

    def answer_recall(self, request: object, arguments: object) -> Answer:
        """Answers the model's call of `recall_tool`, in its reply to `request`."""
        texts = (arguments, _snapshot(request))
        return Answer(**call("answer_recall", *texts, engine=self._engine, bridged=False))

    def answer_tool_search(self, request: object, arguments: object, call_id: str) -> Any:
        """The message that answers the model's call of `tool_search`.

        `request` is the one with all of its tools. An `InputError` is worded for the model.
        """
        texts = (arguments, _snapshot(request))
        return call("answer_tool_search", *texts, engine=self._engine, call_id=call_id)

    def inspect(
        self, session: object, *, previews: bool = False, after_compaction: bool = False
    ) -> Report:
        """The ledger of a path, JSON text, a request or a list of messages, without fitting it.

        With `previews`, the largest items show their first words.
        """
        texts: list[object] = []
        place = source(session, texts, after_compaction)
        report = call("inspect", *texts, engine=self._engine, source=place, previews=previews)
        return Report._of(report)
