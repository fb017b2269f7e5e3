"""The way into the native module, and the threads that wait on it."""

import asyncio
import contextvars
import functools
import json
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from . import _native

T = TypeVar("T")
Path = str | os.PathLike[str]

_PLAIN = _native.Engine({})

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.forked)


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


@functools.cache
def _pool(_process: int) -> ThreadPoolExecutor:
    # Not asyncio's own small pool: fits that wait there for a summary would starve its look-ups.
    return ThreadPoolExecutor(1024, "ctxfold")


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Starts `work` on another thread, where waiting for it leaves Ctrl-C working."""
    return _pool(os.getpid()).submit(contextvars.copy_context().run, work)


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(in_thread(work))
