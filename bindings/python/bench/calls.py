"""Prints the seconds of one library call, for `scripts/scale`. Usage: calls.py CALL INPUT"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctxfold

BUDGET = 32_000
QUERY = "timeout"
REPLY = {"usage": {"prompt_tokens": 30_000, "completion_tokens": 10}}
OPENING = [{"role": "user", "content": "Go on."}]

Call = Callable[[], object]


def on_request(name: str, request: Any) -> Call:
    window = ctxfold.Window(
        # Even the tiny input is over the smaller budget.
        budget=1000 if name in ("recall an item", "search the archive") else BUDGET,
        archive="new.db" if name in ("fit to SQLite", "search the archive") else None,
        summarizer=(lambda _: "A summary.") if name == "fit with a summary" else None,
        defer_tools=name in ("defer", "tool search"),
    )
    match name:
        case "fit" | "fit to SQLite" | "fit with a summary" | "defer":
            return lambda: window.fit(request)
        case "check":
            return lambda: ctxfold.check(request)
        case "convert":
            return lambda: ctxfold.read(request, to="gemini")
        case "inspect":
            return lambda: window.inspect(request)
        case "recall":
            return lambda: window.recall(request, query=QUERY)
        case "catalog":
            return lambda: ctxfold.Catalog(request).search("read file")
    fitted = window.fit(request)
    handle = f"{fitted.fold.handle}.1" if fitted.fold else None
    calls: dict[str, Call] = {
        "next fit": lambda: window.fit(request),
        "ledger": lambda: fitted.ledger,
        "observe": lambda: fitted.observe(REPLY),
        "recall an item": lambda: window.recall(handle=handle),
        "search the archive": lambda: window.recall(query=QUERY),
        "tool search": lambda: window.answer_tool_search(request, {"query": "read file"}, "c"),
    }
    return calls[name]


def prepared(name: str, path: Path) -> Call:
    text, workspace = path.read_text() if path.is_file() else "", ctxfold.Workspace(path)
    match name:
        case "count":
            return lambda: ctxfold.count(text)
        case "slice":
            return lambda: ctxfold.slice_text(text, 2000, query=QUERY, name=path.name)
        case "read":
            return lambda: ctxfold.read(text)
        case "map":
            return lambda: ctxfold.map_tree(path, 4000)
        case "load":
            return workspace.load
        case "write":
            writers = workspace.add_todo, workspace.tick_todo, workspace.remember
            return lambda: [write("Ship") for write in writers]
        case "fit with a workspace":
            return lambda: ctxfold.Window(budget=BUDGET, workspace=path).fit(OPENING)
        case "later-use" | "needles" | "cost":
            sessions, budget = sorted(path.iterdir()), BUDGET if name == "cost" else BUDGET // 2
            return lambda: ctxfold.evaluate(name, sessions, budget=budget)
    return on_request(name, json.loads(text))


if __name__ == "__main__":
    call = prepared(sys.argv[1], Path(sys.argv[2]))
    start = time.perf_counter()
    call()
    print(time.perf_counter() - start)
