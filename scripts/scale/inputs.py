"""Inputs of any size, made from Python's standard library."""

import json
import random
import re
import sysconfig
from collections.abc import Iterator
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

# A folder: the text of each file by its path.
Files = dict[str, str]


def code(size: int) -> str:
    texts, length = [], 0
    for text in cycle(SOURCES):
        texts.append(text)
        if (length := length + len(text)) >= size:
            break
    return "".join(texts)[:size].replace("\0", "")


def pages(size: int) -> Iterator[str]:
    text = code(size)
    return (text[at : at + 4 * KB] for at in range(0, size, 4 * KB))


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


def call(number: int, name: str, **arguments: str) -> Any:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"c{number}", "type": "function", "function": function}


def step(number: int, output: str) -> list[Any]:
    calls = [call(number, "read", path=f"lib/part_{number}.py")]
    return [
        {"role": "assistant", "content": say(12) + ".", "tool_calls": calls},
        {"role": "tool", "tool_call_id": f"c{number}", "content": output},
    ]


def history(size: int) -> str:
    return chat([it for number, page in enumerate(pages(size)) for it in step(number, page)])


def one_message(size: int) -> str:
    return chat(step(0, log(size)))


def tiny_messages(count: int) -> str:
    roles = islice(cycle(["assistant", "user"]), count)
    return chat([{"role": role, "content": say(3)} for role in roles])


def recorded(texts: Iterator[str]) -> str:
    """A Claude Code session that reads each of `texts`."""
    turns: list[tuple[str, Any]] = [("user", say(20))]
    for n, text in enumerate(texts):
        read = {"name": "Read", "input": {"file_path": f"/lib/part_{n}.py"}}
        use = {"type": "tool_use", "id": f"t{n}", **read}
        turns.append(("assistant", [{"type": "text", "text": say(12)}, use]))
        turns.append(("user", [{"type": "tool_result", "tool_use_id": f"t{n}", "content": text}]))
    lines = []
    for role, content in turns:
        uuid = f"{random.getrandbits(64):x}"
        message = {"id": uuid, "role": role, "model": "claude-sonnet-4-5", "content": content}
        lines.append(json.dumps({"type": role, "sessionId": "s", "uuid": uuid, "message": message}))
    return "\n".join(lines) + "\n"


def session(size: int) -> str:
    return recorded(pages(size))


def sessions(count: int) -> Files:
    texts = pages(count * 200 * KB)
    return {f"{n}.jsonl": recorded(islice(texts, 50)) for n in range(count)}


def tools(count: int) -> str:
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    functions = [
        {"name": f"{say(1)}_{n}", "description": say(30), "parameters": schema}
        for n in range(count)
    ]
    return chat([], tools=[{"type": "function", "function": it} for it in functions])


def hook_event(size: int) -> str:
    output = {"stdout": log(size), "stderr": "", "interrupted": False, "isImage": False}
    use = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": output}
    return json.dumps({"hook_event_name": "PostToolUse", "session_id": "s", "cwd": ".", **use})


def rules(count: int) -> str:
    deny = [f"Read({say(1)}/**)" for _ in range(count)]
    return json.dumps({"permissions": {"allow": [f"Bash({say(2)} *)" for _ in deny], "deny": deny}})


def repositories(count: int) -> Files:
    files, sources = {}, cycle(SOURCES)
    for repository in range(count):
        files[f"r{repository}/.git/HEAD"] = "ref: refs/heads/main\n"
        files[f"r{repository}/CLAUDE.md"] = say(100)
        files |= {f"r{repository}/src/m{n}.py": next(sources)[: 8 * KB] for n in range(10)}
    return files


def project(count: int) -> Files:
    """So many each of rules, skills, notes and deny rules, and ten times as many list items."""
    items = [say(8) for _ in range(10 * count)]
    files = {
        ".git/HEAD": "ref: refs/heads/main\n",
        ".claude/settings.json": rules(count).replace("Read(", "Read(secret_"),
        "CLAUDE.md": say(100),
        "MEMORY.md": "".join(f"- {item}\n" for item in items),
        "todo.md": "".join(f"- [{random.choice(' x')}] {item}\n" for item in items),
    }
    for n in range(count):
        skill = f"---\nname: s{n}\ndescription: {say(12)}\n---\n{say(200)}\n"
        files[f".claude/skills/s{n}/SKILL.md"] = skill
        files[f".claude/rules/r{n}.md"] = f"---\npaths: lib/part_{n}.*\n---\n{say(50)}\n"
        files[f"systems/n{n}.md"] = f"# {say(3)}\n{say(100)}\n"
    return files


def library(count: int) -> Files:
    return {f"part_{n}.py": page for n, page in enumerate(pages(count * 4 * KB))}
