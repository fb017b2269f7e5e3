"""Times `fit` beside LangChain's exact count and trim, and `count` beside tiktoken.

    python speed.py SESSION...

Needs langchain-core and tiktoken. Each session is taken alone, then all are joined into a history
of a million tokens. Ours is timed from dicts to dicts. LangChain gets its own message objects
ready-made, and its counter remembers texts within a call, since it meets each many times.
"""

import functools
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tiktoken
from langchain_core.messages import BaseMessage, convert_to_messages, trim_messages

import ctxfold

BUDGET = 32_000
ROUNDS = 9
ENCODING = tiktoken.get_encoding("o200k_base")
Message = dict[str, Any]


def fastest(*contenders: Callable[[], Callable[[], object]]) -> list[float]:
    """Each one's best time in seconds. A contender prepares a run, untimed, and returns it."""
    best = [float("inf")] * len(contenders)
    for _, (at, prepare) in itertools.product(range(ROUNDS), enumerate(contenders)):
        run = prepare()
        start = time.perf_counter()
        run()
        best[at] = min(best[at], time.perf_counter() - start)
    return best


def texts_of(message: Message) -> list[str]:
    content = message.get("content") or ""
    calls = (call["function"] for call in message.get("tool_calls", ()))
    said = [content] if isinstance(content, str) else [part["text"] for part in content]
    return said + [call[key] for call in calls for key in ("name", "arguments")]


def text_messages(path: str) -> list[Message]:
    messages = ctxfold.read(path, to="openai-chat").body["messages"]
    blocks = (it["content"] if isinstance(it["content"], list) else [] for it in messages)
    return [it for it, own in zip(messages, blocks, strict=True) if all("text" in b for b in own)]


@functools.cache
def tokens(text: str) -> int:
    return len(ENCODING.encode_ordinary(text))


def compare_fits(name: str, messages: list[Message]) -> None:
    saved, objects = json.dumps(messages), convert_to_messages(messages)
    texts = {id(it): texts_of(message) for it, message in zip(objects, messages, strict=True)}

    def counter(history: Sequence[BaseMessage]) -> int:
        return sum(4 + sum(map(tokens, texts[id(message)])) for message in history)

    def trim() -> object:
        return trim_messages(
            objects,
            max_tokens=BUDGET,
            token_counter=counter,
            include_system=True,
            start_on=("human", "ai"),
        )

    def peer() -> Callable[[], object]:
        tokens.cache_clear()
        return trim

    def cold() -> Callable[[], object]:
        # New strings, of which nothing is cached.
        fresh = json.loads(saved)
        return lambda: ctxfold.Window("gpt-4o", BUDGET).fit(fresh).body

    window = ctxfold.Window("gpt-4o", BUDGET)
    size = window.fit(messages).original_tokens

    def steady() -> Callable[[], object]:
        messages.append({"role": "assistant", "content": "Done."})
        messages.append({"role": "user", "content": f"Go on with {len(messages)}."})
        return lambda: window.fit(messages).body

    theirs, warm, new, again = (it * 1e3 for it in fastest(peer, lambda: trim, cold, steady))
    print(
        f"{name}, {size:,} tokens: LangChain {theirs:.1f} ms, or {warm:.1f} with every count kept;"
        f" cold {new:.1f} ms, {theirs / new:.1f}x; steady {again:.2f} ms, {theirs / again:.1f}x"
    )


def compare_counts(text: str, size: int) -> None:
    """No piece is counted twice."""
    data = text.encode()
    each = min(len(data) // size // ROUNDS, 5000)
    pieces = [
        data[at : at + size].decode(errors="ignore") for at in range(0, each * ROUNDS * size, size)
    ]

    def contender(count: Callable[[str], object]) -> Callable[[], Callable[[], object]]:
        batches: Iterator[list[str]] = (pieces[at::ROUNDS] for at in range(ROUNDS))
        return lambda: functools.partial(list, map(count, next(batches)))

    times = fastest(contender(ENCODING.encode_ordinary), contender(ctxfold.count))
    theirs, ours = (it / each * 1e6 for it in times)
    assert all(ctxfold.count(piece) == tokens(piece) for piece in pieces)
    print(
        f"count, {size} bytes: tiktoken {theirs:.2f} µs, ours {ours:.2f} µs, {theirs / ours:.1f}x"
    )


def main(paths: list[str]) -> None:
    text = "\n".join(it for path in paths for m in text_messages(path) for it in texts_of(m))
    for size in (4096, 60):
        compare_counts(text, size)
    for path in paths:
        compare_fits(path, text_messages(path))
    joined: list[Message] = []
    for path in itertools.cycle(paths):
        joined += text_messages(path)
        if ctxfold.Window("gpt-4o").inspect(joined).total_tokens >= 1_000_000:
            break
    compare_fits("joined", joined)


if __name__ == "__main__":
    main(sys.argv[1:])
