"""Runs a plain or an async function as the summariser."""

import asyncio
import contextvars
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ._native import Reply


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


def host(
    summarizer: Summarizer, loop: asyncio.AbstractEventLoop | None
) -> Callable[[str, Reply], None]:
    """What the native module calls. An async summariser runs on `loop`, or else on its own."""

    async def bounded(answer: Awaitable[str], seconds: float) -> str:
        return await asyncio.wait_for(answer, seconds)

    def work(prompt: Prompt, reply: Reply) -> None:
        try:
            answer = summarizer(prompt)
            if inspect.isawaitable(answer):
                task = bounded(answer, prompt.timeout)
                answer = (
                    asyncio.run_coroutine_threadsafe(task, loop).result()
                    if loop
                    else asyncio.run(task)
                )
            if not isinstance(answer, str):
                raise TypeError(f"the summarizer returned {type(answer).__name__}, not str")
            reply.send(answer)
        except BaseException as error:  # noqa: BLE001, the notes say what it was
            reply.fail(repr(error))

    def start(arguments: str, reply: Reply) -> None:
        # A daemon, since a late summariser is left to finish and must not hold up the exit.
        run, prompt = contextvars.copy_context().run, Prompt(**json.loads(arguments))
        threading.Thread(target=run, args=(work, prompt, reply), daemon=True).start()

    return start
