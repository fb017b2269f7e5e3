"""Scores compactors, a Python function among them, without a model."""

import html
import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._calls import in_thread, source
from ._ledger import Row, table
from ._window import Window

Compactor = (
    Callable[[Any, int], object] | Window | Literal["ctxfold", "none", "sliding", "clearing"]
)
"""A built-in's name, a window without its summariser, or a function of a request and a budget.

The function returns a request or its messages. It is called from several threads.
"""


@dataclass(frozen=True)
class Evaluation:
    """What an evaluation found. Rows are flat, and their counts add up across machines."""

    results: list[Row]
    """A summary for each compactor: means, and the ends of their 95% intervals."""
    rows: list[Row]
    """A row for each compactor and cut, session or needle."""
    too_short: list[str]
    """The sessions that were too short to score."""

    def _repr_html_(self) -> str:
        def cell(value: object) -> str:
            return f"{value:,.3f}" if isinstance(value, float) else html.escape(str(value))

        names = dict.fromkeys(name for result in self.results for name in result)
        rows = ([cell(name), *(cell(it.get(name, "")) for it in self.results)] for name in names)
        return table("Evaluation", (), rows)


def evaluate(
    measure: Literal["later-use", "cost", "needles"],
    sessions: Iterable[object] = (),
    compactors: Mapping[str, Compactor] | Iterable[Compactor] = ("ctxfold",),
    *,
    budget: int = 32_000,
    footing: Literal["chat", "native"] | None = None,
    model: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Scores each of `compactors` on the same `sessions`, as `ctxfold eval` does.

    A session is a path, JSON text, a request or a list of messages; needles need none. A mapping
    names functions and windows. A function that raises counts as `failed`, with its `failure`.
    """
    if isinstance(sessions, str | bytes | os.PathLike | Mapping):
        sessions = [sessions]
    named = compactors.items() if isinstance(compactors, Mapping) else _named(compactors)
    entrants: list[object] = []
    functions: dict[str, Callable[[Any, int], object]] = {}
    for name, compactor in named:
        if isinstance(compactor, str):
            entrants.append({"built_in": compactor})
        elif isinstance(compactor, Window):
            entrants.append({"window": {"name": name, "options": compactor._options}})
        else:
            entrants.append({"function": name})
            functions[name] = compactor
    ended = threading.Event()

    def host(arguments: str, reply: _native.Reply) -> None:
        if ended.is_set():
            return
        asked = json.loads(arguments)
        try:
            request = json.loads(asked["request"])
            result = functions[asked["name"]](request, asked["budget"])
            if isinstance(result, list) and isinstance(request, dict):
                result = {**request, asked["list"]: result}
            reply.send(result)
        except Exception as error:  # noqa: BLE001, the report says what it was
            reply.fail(repr(error))

    texts: list[object] = []
    sources = [source(session, texts, False) for session in sessions]
    options = {"measure": measure, "sessions": sources, "compactors": entrants, "budget": budget}
    call = {"evaluate": {**options, "footing": footing, "model": model, "seed": seed}}
    try:
        report = json.loads(in_thread(lambda: _native.Engine({}).call(call, texts, host)).result())
    finally:
        # After Ctrl-C, the replays that are left fail at once.
        ended.set()
    return Evaluation(report["results"], report["rows"], report.get("too_short", []))


def _named(compactors: Iterable[Compactor]) -> Iterable[tuple[str, Compactor]]:
    named: dict[str, Compactor] = {}
    for compactor in compactors:
        own = getattr(compactor, "__name__", type(compactor).__name__)
        name = compactor if isinstance(compactor, str) else own
        named[f"{name} {len(named) + 1}" if name in named else name] = compactor
    return named.items()
