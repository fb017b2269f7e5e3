"""Runs a plain or an async function as the summariser."""

import asyncio
import contextlib
import functools
import inspect
import json
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from ._calls import in_thread
from ._native import Reply

_STARTING = threading.Lock()


@dataclass(frozen=True)
class Prompt:
    """One request to the model that writes summaries."""

    text: str
    """The instructions and the material, to send as one user's message."""
    max_tokens: int
    """The output limit to send with it."""
    timeout: float
    """How many seconds the reply is waited for."""


Summarizer = Callable[[Prompt], str | Awaitable[str]]
"""Sends a prompt to a model, and returns its reply."""


@functools.cache
def _own_loop(_process: int) -> asyncio.AbstractEventLoop:
    # One for all folds, since an async client's connections belong to the loop that made them.
    loop = asyncio.new_event_loop()
    in_thread(loop.run_forever)
    return loop


@contextlib.contextmanager
def host(
    summarizer: Summarizer, loop: asyncio.AbstractEventLoop | None
) -> Iterator[Callable[[str, Reply], None]]:
    """What the native module calls. An async summariser runs on `loop`, or else on one of ours."""
    gone, replies = threading.Event(), list[Reply]()

    async def bounded(answer: Awaitable[str], seconds: float) -> str:
        return await asyncio.wait_for(answer, seconds)

    def work(prompt: Prompt, reply: Reply) -> None:
        try:
            answer = summarizer(prompt)
            if inspect.isawaitable(answer):
                task = bounded(answer, prompt.timeout)
                with _STARTING:
                    running = loop or _own_loop(os.getpid())
                answer = asyncio.run_coroutine_threadsafe(task, running).result()
            if not isinstance(answer, str):
                raise TypeError(f"the summarizer returned {type(answer).__name__}, not str")
            reply.send(answer)
        except BaseException as error:  # noqa: BLE001, the notes say what it was
            reply.fail(repr(error))

    def start(arguments: str, reply: Reply) -> None:
        replies.append(reply)
        if gone.is_set():
            reply.abandon()
        else:
            in_thread(functools.partial(work, Prompt(**json.loads(arguments)), reply))

    try:
        yield start
    finally:
        # A failure would be archived with the fold, which must not be once the caller has given up.
        gone.set()
        for reply in replies:
            reply.abandon()
