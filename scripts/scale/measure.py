"""Runs one job on one input, and gives its seconds and its peak megabytes."""

import json
import re
import shlex
import shutil
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from inputs import KB, call

Figures = tuple[float, float]


def files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(it for it in path.rglob("*") if it.is_file())


def floor(path: Path) -> Figures:
    """What Python needs to read the input, and to parse it or split it into lines."""
    start = time.perf_counter()
    for file in files(path):
        text = file.read_text()
        parts = [text] if file.suffix == ".json" else text.splitlines()
        if file.suffix in (".json", ".jsonl"):
            parts = [json.loads(part) for part in parts]
    return time.perf_counter() - start, 0


def process(command: list[str], dir: Path, stdin: bytes = b"") -> tuple[Figures, bytes]:
    """A command's figures and output. It may find its input too short, but must not fail."""
    timed = ["time", "-qf", "%M", "-o", "peak", *command]
    start = time.perf_counter()
    done = subprocess.run(timed, input=stdin, cwd=dir, capture_output=True, check=False, timeout=60)
    seconds = time.perf_counter() - start
    if done.returncode and b"no session has a call" not in done.stderr:
        raise SystemExit(f"{command} in {dir}: {done.stderr.decode()[-500:]}")
    return (seconds, int((dir / "peak").read_text()) / KB), done.stdout


def library_call(program: list[str], name: str, path: Path) -> Figures:
    clear_archive(path)
    (_, peak), seconds = process([*program, name, path.name], path.parent)
    return float(seconds), peak


def clear_archive(path: Path) -> None:
    for old in path.parent.glob("new.db*"):
        old.unlink()


def command(ctxfold: str, job: str, path: Path) -> Figures:
    """Runs `job`, in which INPUT is `path`, HELD an archive of it and REPORT its evaluation."""
    clear_archive(path)
    dir, archive = path.parent, "--archive new.db --scope s"
    if "HELD" in job:
        shutil.copy(archived(ctxfold, path), dir / "new.db")
    if "HANDLE" in job:
        listing = process([ctxfold, "archive", "list", "--json", *archive.split()], dir)[1]
        job = job.replace("HANDLE", json.loads(listing)[0]["handle"])
    if "REPORT" in job and not (dir / "REPORT").exists():
        report = process([ctxfold, "eval", "cost", path.name, "--budget", "32k", "--json"], dir)[1]
        (dir / "REPORT").write_bytes(report)
    words = shlex.split(re.sub("HELD|NEW", archive, job).replace("INPUT", path.name))
    match words:
        case ["proxy", which]:
            return proxy(ctxfold, path, ["first", "next"].index(which))
        case ["mcp", tool, arguments, *options]:
            return mcp([ctxfold, "mcp", *options], dir, tool, json.loads(arguments))
        case ["run", *_]:
            shutil.rmtree(dir / "saved", ignore_errors=True)
            return agent([ctxfold, *words], path)
        case ["hook", "PostToolUse", *options]:
            return process([ctxfold, "hook", *options], dir, path.read_bytes())[0]
        case ["hook", name, *options]:
            event = {"hook_event_name": name, "source": "compact", "transcript_path": str(path)}
            text = json.dumps({"session_id": "s", "cwd": ".", **event})
            return process([ctxfold, "hook", *options], dir, text.encode())[0]
        case _:
            return process([ctxfold, *words], dir)[0]


def archived(ctxfold: str, path: Path) -> Path:
    held = path.parent / "held.db"
    for file in [] if held.exists() else files(path):
        # Even the tiny input is over this budget.
        options = ["--budget", "1000", "--archive", held.name, "--scope", "s"]
        process([ctxfold, "fit", str(file), *options], path.parent)
    return held


def peak_of(server: subprocess.Popen[str]) -> float:
    return int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / KB


@contextmanager
def upstream(replies: Iterator[bytes], kind: str) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            reply = next(replies)
            head = f"HTTP/1.0 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(reply)}\r\n\r\n"
            self.wfile.write(head.encode() + reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def proxy(ctxfold: str, path: Path, earlier: int) -> Figures:
    """A request through the proxy, after so many `earlier` ones."""
    options = "--archive new.db --max-body 1GB --listen 0 --budget 32k --upstream"
    with upstream(iter([b"{}"] * 2), "application/json") as url:
        words = [ctxfold, "proxy", *options.split(), url]
        with subprocess.Popen(words, cwd=path.parent, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr
            url = re.findall(r"http://[\d.:]+", server.stderr.readline())[0]
            headers = {"content-type": "application/json"}
            request = urllib.request.Request(f"{url}/v1/chat/completions", path.read_bytes(), headers)
            try:
                for _ in range(earlier + 1):
                    start = time.perf_counter()
                    urllib.request.urlopen(request).read()
                return time.perf_counter() - start, peak_of(server)
            finally:
                server.kill()


def mcp(words: list[str], dir: Path, tool: str, arguments: Any) -> Figures:
    """One call of a tool of a server that has started."""
    pipe = subprocess.PIPE
    with subprocess.Popen(words, cwd=dir, stdin=pipe, stdout=pipe, text=True) as server:

        def ask(method: str, **params: Any) -> Any:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "scale", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        start = time.perf_counter()
        if (result := ask("tools/call", name=tool, arguments=arguments)).get("isError"):
            raise SystemExit(f"mcp {tool} in {dir}: {result}")
        return time.perf_counter() - start, peak_of(server)


def agent(words: list[str], path: Path) -> Figures:
    """A run in which a scripted model reads each file in `path`."""

    def event(delta: Any, reason: str) -> bytes:
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()

    reads = [call(n, "Read", file_path=str(file)) for n, file in enumerate(files(path))]
    replies = [event({"tool_calls": [{"index": 0, **read}]}, "tool_calls") for read in reads]
    with upstream(iter([*replies, event({"content": "Done."}, "stop")]), "text/event-stream") as url:
        return process([*words, "--endpoint", f"{url}/v1"], path.parent)[0]
