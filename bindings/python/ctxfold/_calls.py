"""The way into the native module, and the threads that wait on it."""

import asyncio
import contextvars
import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from . import _native

T = TypeVar("T")
Path = str | os.PathLike[str]

_PLAIN = _native.Engine({})

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_native.close_archives)


def call(name: str, /, *texts: object, engine: _native.Engine = _PLAIN, **options: Any) -> Any:
    """Runs a native operation. Each of `texts` is a `str`, or is written as JSON."""
    return json.loads(engine.call({name: options}, texts, None))


def source(session: object, texts: list[object], after_compaction: bool) -> dict[str, object]:
    """Says where a session is. Unless it is in a file, it is added to `texts`."""
    is_json = isinstance(session, str) and session.lstrip("\ufeff \t\r\n").startswith(("{", "["))
    if isinstance(session, str | os.PathLike) and not is_json:
        return {"path": session, "after_compaction": after_compaction}
    texts.append(session.decode(errors="replace") if isinstance(session, bytes) else session)
    return {"text": len(texts) - 1, "after_compaction": after_compaction}


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Starts `work` on another thread, where waiting for it leaves Ctrl-C working.

    A pool would hold up the exit while a summary is awaited.
    """
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001, the waiter raises it
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(in_thread(work))
