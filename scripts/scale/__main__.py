"""Times each command and library call on a tiny input, a usual one and ten times that.

Prints two tables. A time is the best of several runs, and memory is that run's peak.
"""

import argparse
import os
import random
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import inputs
import measure
from inputs import KB, MB
from measure import Figures

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Case:
    """An input's name, what makes it, its tiny and its usual size, and the jobs on it."""

    name: str
    make: Callable[[int], str | inputs.Files]
    tiny: int
    usual: int
    commands: dict[str, str]
    calls: list[str] = field(default_factory=list)


FIT = "fit INPUT --budget 32k"
REQUEST = {
    "fit": FIT,
    "check": "check INPUT",
    "inspect": "inspect INPUT",
    "recall --from": "recall --from INPUT --query timeout",
    "proxy, first request": "proxy first",
    "proxy, next request": "proxy next",
}
HISTORY = {
    "fit --to": f"{FIT} --to gemini",
    "fit --explain": f"{FIT} --explain",
    "fit --archive": f"{FIT} NEW",
    "recall HANDLE": "recall HANDLE.1 HELD",
    "recall --query": "recall --query timeout HELD",
}
LATER_USE = "eval later-use INPUT --budget 16k"
SESSION = {
    "fit": FIT,
    "inspect --html": "inspect INPUT --html page.html",
    "hook PreCompact": "hook PreCompact NEW",
    "hook SessionStart": "hook SessionStart NEW",
    "eval later-use": LATER_USE,
    "eval needles": "eval needles INPUT --budget 16k",
    "eval cost": "eval cost INPUT --budget 32k",
}
SESSIONS = {
    "inspect": "inspect INPUT",
    **{name: job for name, job in SESSION.items() if name.startswith("eval")},
    "eval report": "eval report REPORT --html page.html",
    "archive list": "archive list HELD",
    "archive prune": "archive prune --max-size 1b HELD",
    "recall --query": HISTORY["recall --query"],
    "mcp recall": """mcp recall '{"query":"timeout"}' HELD""",
}
TOOLS = {
    "fit --defer-tools": f"{FIT} --defer-tools",
    "tools search": "tools search --catalog INPUT read file",
    "inspect": "inspect INPUT",
}
TEXT = {"count": "count INPUT", "slice": "slice INPUT --budget 2k --query timeout"}
SERVED = {"mcp slice": """mcp slice '{"path":"INPUT","query":"timeout"}' NEW"""}
PERMIT = {"permit": """permit --settings INPUT Bash '{"command":"ls && cat <a.txt"}'"""}
TREE = {
    "map": "map INPUT --budget 4k",
    "workspace": "workspace INPUT",
    "mcp map": "mcp map {} --workspace INPUT NEW",
}
PROJECT = {
    "workspace": "workspace INPUT",
    "mcp todo": """mcp todo '{"add":"Ship"}' --workspace INPUT NEW""",
    "mcp memory": """mcp memory '{"add":"Ship"}' --workspace INPUT NEW""",
}
RUN = {"run": "run Read --model gpt-4.1 --budget 32k --setting-sources '' --session-dir saved"}

FITS = ["fit", "next fit", "check", "convert", "inspect", "recall"]
ARCHIVED = ["fit to SQLite", "recall an item", "search the archive"]
EXTRAS = ["fit with a summary", "ledger", "observe"]
TEXTS = ["count", "slice"]
CASES = [
    Case("history.json", inputs.history, 8 * KB, MB, REQUEST | HISTORY, FITS + ARCHIVED + EXTRAS),
    Case("tiny-messages.json", inputs.tiny_messages, 2, 5000, REQUEST, FITS),
    Case("one-message.json", inputs.one_message, KB, 10 * MB, REQUEST, FITS),
    Case("session.jsonl", inputs.session, KB, MB, SESSION, ["read"]),
    Case("sessions", inputs.sessions, 1, 5, SESSIONS, ["later-use", "needles", "cost"]),
    Case("tools.json", inputs.tools, 3, 1000, TOOLS, ["defer", "tool search", "catalog"]),
    Case("code.py", inputs.code, KB, 200 * KB, TEXT | SERVED, TEXTS),
    Case("run.log", inputs.log, KB, MB, TEXT, TEXTS),
    Case("rows.json", inputs.rows, KB, MB, TEXT, TEXTS),
    Case("event.json", inputs.hook_event, KB, 100 * KB, {"hook": "hook PostToolUse NEW"}),
    Case("settings.json", inputs.rules, 1, 100, PERMIT, ["gate"]),
    Case("repositories", inputs.repositories, 1, 50, TREE, ["map"]),
    Case("project", inputs.project, 1, 50, PROJECT, ["load", "fit with a workspace", "write"]),
    Case("library", inputs.library, 1, 50, RUN),
]
RUST_ONLY = {"gate"}


def written(case: Case, size: int, dir: str) -> Path:
    random.seed(size)
    path, content = Path(dir, str(size), case.name), case.make(size)
    for file, text in content.items() if isinstance(content, dict) else [("", content)]:
        (path / file).parent.mkdir(parents=True, exist_ok=True)
        (path / file).write_text(text)
    return path


def best(run: Callable[..., Figures], *arguments: Any) -> Figures:
    first = run(*arguments)
    return min([first, *(run(*arguments) for _ in range(1 if first[0] > 0.5 else 4))])


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:.{0 if seconds >= 0.01 else 1 if seconds >= 1e-4 else 2}f}"


def row(names: list[str], interfaces: list[list[Figures]], floor: float) -> str:
    """The times of each interface at the three sizes, and then the worst of their ratios."""
    times = [" / ".join(ms(seconds) for seconds, _ in sizes) for sizes in interfaces]
    largest = [(sizes[1], sizes[2]) for sizes in interfaces if sizes]
    floors = max(large[0] / floor for _, large in largest)
    time, memory = (max(large[at] / usual[at] for usual, large in largest) for at in (0, 1))
    peak = max(large[1] for _, large in largest)
    ratios = [f"{floors:.1f}", f"{time:.1f}", f"{peak:.0f}", f"{memory:.1f}"]
    return "| " + " | ".join(names + times + ratios) + " |"


def header(names: list[str]) -> str:
    names = [*names, "Floors", "Growth", "Peak, MB", "Growth"]
    return f"| Input | {' | '.join(names)} |\n|---|---|{'--:|' * (len(names) - 1)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scale", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the rows that match")
    parser.add_argument("--command", type=os.path.abspath, help="the built command")
    parser.add_argument("--rust", type=os.path.abspath, help="the built `calls` example")
    parser.add_argument("--python", help="an interpreter that has the package")
    parser.add_argument("--node", action="store_true", help="use the package in bindings/node")
    parser.add_argument("--times", type=int, default=1, help="multiply the two larger sizes")
    args = parser.parse_args()
    programs = {
        "Rust": args.rust and [args.rust],
        "Python": args.python and [args.python, str(ROOT / "bindings/python/bench/calls.py")],
        "Node": args.node and ["node", str(ROOT / "bindings/node/bench/calls.js")],
    }
    programs = {name: program for name, program in programs.items() if program}
    library = [header(["Call", *(f"{name}, ms" for name in programs)])]
    print(header(["Command", "Time, ms"]))
    for case in CASES:
        names = [*case.commands, *case.calls]
        wanted = {name for name in names if re.search(args.pattern, f"{case.name} {name}")}
        if not wanted:
            continue
        with tempfile.TemporaryDirectory() as dir:
            usual = case.usual * args.times
            paths = [written(case, size, dir) for size in (case.tiny, usual, 10 * usual)]
            floor = best(measure.floor, paths[2])[0]
            for name, job in case.commands.items():
                if name in wanted and args.command:
                    sizes = [best(measure.command, args.command, job, path) for path in paths]
                    print(row([case.name, name], [sizes], floor), flush=True)
            for name in case.calls:
                interfaces = [
                    [best(measure.library_call, program, name, path) for path in paths]
                    if name in wanted and (language == "Rust" or name not in RUST_ONLY)
                    else []
                    for language, program in programs.items()
                ]
                if any(interfaces):
                    library.append(row([case.name, name], interfaces, floor))
    print("", *library, sep="\n")


if __name__ == "__main__":
    main()
