#!/usr/bin/env python3
"""Times each interface on a tiny input, a usual one and ten times that, beside a floor.

Usage: scale.py CTXFOLD [PATTERN] [--python INTERPRETER] [--node PACKAGE_DIR]

The inputs are made from Python's standard library. The floor reads the same input and parses it
with `json.loads`, or splits it into lines. A time is the best of several; memory is the peak.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sysconfig
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle, islice
from pathlib import Path
from typing import Any

SOURCES = [
    path.read_text(errors="replace")
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py"))
    if "site-packages" not in path.parts and "test_source_encoding" not in path.name
]
WORDS = sorted(set(re.findall(r"\b[a-z]{4,10}\b", "".join(SOURCES[:200]))))
KB, MB = 1000, 1_000_000


def code(size: int) -> str:
    texts, length = [], 0
    for text in cycle(SOURCES):
        texts.append(text)
        if (length := length + len(text)) >= size:
            break
    return "".join(texts)[:size].replace("\0", "")


def say(count: int) -> str:
    return " ".join(random.choices(WORDS, k=count))


def log(size: int) -> str:
    levels = ["INFO"] * 200 + ["ERROR"]
    return "".join(f"{n} {random.choice(levels)} {say(6)}\n" for n in range(size // 60))


def rows(size: int) -> str:
    return json.dumps([{"id": n, "name": say(3), "ok": n % 97 > 0} for n in range(size // 60)])


def chat(messages: list[Any], **more: Any) -> str:
    opening = [{"role": "user", "content": "Find the slow function."}]
    return json.dumps({"model": "gpt-4.1", "messages": opening + messages, **more})


def step(number: int, output: str) -> list[Any]:
    function = {"name": "read", "arguments": json.dumps({"path": f"lib/part_{number}.py"})}
    call = {"id": f"c{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": say(12) + ".", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": output},
    ]


def history(size: int) -> str:
    text = code(size)
    return chat([it for at in range(0, size, 4 * KB) for it in step(at, text[at : at + 4 * KB])])


def tiny_messages(count: int) -> str:
    roles = islice(cycle(["assistant", "user"]), count)
    return chat([{"role": role, "content": say(3)} for role in roles])


def tools(count: int) -> str:
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    functions = [
        {"name": f"{say(1)}_{n}", "description": say(30), "parameters": schema}
        for n in range(count)
    ]
    return chat([], tools=[{"type": "function", "function": it} for it in functions])


def hook_event(size: int) -> str:
    output = {"stdout": log(size), "stderr": "", "interrupted": False, "isImage": False}
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": output}
    return json.dumps({"hook_event_name": "PostToolUse", "session_id": "s", "cwd": ".", **call})


def rules(count: int) -> str:
    deny = [f"Read({say(1)}/**)" for _ in range(count)]
    return json.dumps({"permissions": {"allow": [f"Bash({say(2)} *)" for _ in deny], "deny": deny}})


def repositories(count: int) -> dict[str, str]:
    files, sources = {}, cycle(SOURCES)
    for repository in range(count):
        files[f"r{repository}/.git/HEAD"] = "ref: refs/heads/main\n"
        files[f"r{repository}/CLAUDE.md"] = say(100)
        files |= {f"r{repository}/src/m{n}.py": next(sources)[: 8 * KB] for n in range(10)}
    return files


FIT = "fit {} --budget 32k"
REQUEST = [FIT, "check {}", "inspect {}", "proxy", "python fit", "node fit"]
HISTORY = [
    f"{FIT} --to gemini",
    f"{FIT} --explain",
    f"{FIT} --archive new.db",
    "recall --from {} --query timeout",
    "eval later-use {} --budget 16k --cost-calls 0",
    "python steady",
    "node steady",
]
TEXT = ["count {}", "slice {} --budget 2k --query timeout"]
BOUND = ["python count", "node count", "python slice", "node slice"]
PERMIT = 'permit --settings {} Bash {"command":"ls&&cat<a.txt"}'
TOOLS = [f"{FIT} --defer-tools", "tools search --catalog {} read file", "inspect {}"]

# A file's name, what writes it, the tiny and the usual size, and the jobs on it.
CASES: list[tuple[str, Callable[[int], str | dict[str, str]], int, int, list[str]]] = [
    ("history.json", history, KB, MB, REQUEST + HISTORY),
    ("tiny-messages.json", tiny_messages, 2, 5000, REQUEST),
    ("one-message.json", lambda size: chat(step(0, log(size))), KB, 10 * MB, REQUEST),
    ("tools.json", tools, 3, 1000, TOOLS),
    ("code.py", code, KB, 200 * KB, TEXT + BOUND),
    ("run.log", log, KB, MB, TEXT),
    ("rows.json", rows, KB, MB, TEXT),
    ("event.json", hook_event, KB, 100 * KB, ["hook --archive new.db"]),
    ("settings.json", rules, 1, 100, [PERMIT]),
    ("repositories", repositories, 1, 50, ["map {} --budget 4k", "workspace {}"]),
]

# Each prints the seconds of one call, conversion included.
PYTHON = """
import ctxfold, json, sys, time
job, text = sys.argv[1], sys.stdin.read()
request, window = job in ("fit", "steady") and json.loads(text), ctxfold.Window(budget=32_000)
call = {"count": lambda: ctxfold.count(text), "slice": lambda: ctxfold.slice_text(text, 2000)}
call = call.get(job, lambda: window.fit(request).body)
if job == "steady": call()
start = time.perf_counter(); call(); print(time.perf_counter() - start)
"""
NODE = """
import * as ctxfold from "ctxfold"; import { readFileSync } from "node:fs";
const job = process.argv[1], text = readFileSync(0, "utf8");
const request = /fit|steady/.test(job) && JSON.parse(text);
const window = new ctxfold.Window({ budget: 32000 });
const calls = { count: () => ctxfold.count(text), slice: () => ctxfold.sliceText(text, { budget: 2000 }) };
const call = calls[job] ?? (async () => (await window.fit(request)).body);
if (job === "steady") await call();
const start = performance.now(); await call(); console.log((performance.now() - start) / 1000);
"""


class Upstream(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: 2\r\n\r\n{}")


def run(command: list[str], path: Path, cwd: Path) -> tuple[float, float, bytes]:
    """The seconds, peak megabytes and output of a command. It may refuse, but must not crash."""
    peak = path.parent / "peak"
    with open(os.devnull if path.is_dir() else path) as stdin:
        start = time.perf_counter()
        timed = ["time", "-qf", "%M", "-o", str(peak), *command]
        done = subprocess.run(timed, stdin=stdin, cwd=cwd, capture_output=True, check=False)
        seconds = time.perf_counter() - start
    if done.returncode and b"no session has a call" not in done.stderr:
        raise SystemExit(f"{command[:3]} on {path.name}: {done.stderr.decode()[-300:]}")
    return seconds, int(peak.read_text()) / KB, done.stdout


def through_proxy(binary: str, path: Path) -> tuple[float, float]:
    with HTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        threading.Thread(target=upstream.handle_request, daemon=True).start()
        options = f"--upstream http://127.0.0.1:{upstream.server_port} --listen 0 --budget 32k"
        command = [binary, "proxy", "--archive", "new.db", "--max-body", "1GB", *options.split()]
        with subprocess.Popen(command, cwd=path.parent, stderr=subprocess.PIPE, text=True) as proxy:
            assert proxy.stderr
            url = re.findall(r"http://[\d.:]+", proxy.stderr.readline())[0] + "/v1/chat/completions"
            headers = {"content-type": "application/json"}
            request = urllib.request.Request(url, path.read_bytes(), headers)
            start = time.perf_counter()
            try:
                urllib.request.urlopen(request).read()
                status = Path(f"/proc/{proxy.pid}/status").read_text()
                return time.perf_counter() - start, int(status.split("VmHWM:")[1].split()[0]) / KB
            finally:
                proxy.kill()


def measure(job: str, path: Path, args: argparse.Namespace) -> tuple[float, float]:
    for old in path.parent.glob("new.db*"):
        old.unlink()
    match job.split():
        case ["proxy"]:
            return through_proxy(args.ctxfold, path)
        case ["python", call]:
            _, peak, seconds = run([args.python, "-c", PYTHON, call], path, path.parent)
        case ["node", call]:
            _, peak, seconds = run(["node", "--input-type=module", "-e", NODE, call], path, args.node)
        case words:
            command = [args.ctxfold, *(path.name if word == "{}" else word for word in words)]
            return run(command, path, path.parent)[:2]
    return float(seconds), peak


def floor(path: Path) -> tuple[float, float]:
    files = [path] if path.is_file() else list(path.rglob("*.py"))
    parse = json.loads if path.suffix == ".json" else str.splitlines
    start = time.perf_counter()
    for file in files:
        parse(file.read_text())
    return time.perf_counter() - start, 0


def best(call: Callable[..., tuple[float, float]], *arguments: Any) -> tuple[float, float]:
    first = call(*arguments)
    return min([first, *(call(*arguments) for _ in range(1 if first[0] > 0.5 else 4))])


def written(name: str, make: Callable[[int], Any], sizes: list[int], dir: str) -> Iterator[Path]:
    for size in sizes:
        random.seed(size)
        path, content = Path(dir, str(size), name), make(size)
        for file, text in content.items() if isinstance(content, dict) else [("", content)]:
            (path / file).parent.mkdir(parents=True, exist_ok=True)
            (path / file).write_text(text)
        yield path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ctxfold", type=os.path.abspath)
    parser.add_argument("pattern", nargs="?", default="", help="only the rows that match")
    parser.add_argument("--python", help="an interpreter that has the package")
    parser.add_argument("--node", type=Path, help="a folder where the package can be imported")
    args = parser.parse_args()
    print("| Input | Job | Tiny, ms | Usual | Ten times | Growth | Floors | Peak, MB | Growth |")
    print("|---|---|" + "--:|" * 7)
    for name, make, tiny, usual, jobs in CASES:
        jobs = [job for job in jobs if re.search(args.pattern, f"{name} {job}")]
        jobs = [job for job in jobs if getattr(args, job.split()[0], True)]
        with tempfile.TemporaryDirectory() as dir:
            paths = list(written(name, make, [tiny, usual, 10 * usual] if jobs else [], dir))
            for job in jobs:
                (least, _), (time_1, peak_1), (time_10, peak_10) = (
                    best(measure, job, path, args) for path in paths
                )
                shown = re.sub(r" (\{.*?\}|--budget \w+|new\.db|timeout)", "", job)
                print(
                    f"| {name} | {shown} | {least * 1e3:.1f} | {time_1 * 1e3:.1f} | "
                    f"{time_10 * 1e3:.0f} | {time_10 / time_1:.1f} | "
                    f"{time_10 / best(floor, paths[2])[0]:.1f} | {peak_10:.0f} | "
                    f"{peak_10 / peak_1:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
