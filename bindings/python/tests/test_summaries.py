import asyncio
import contextvars
import threading
import time

import pytest

from ctxfold import Window

PROSE = "The steps were all finished."
USER = contextvars.ContextVar("user")


def plain(prompt):
    assert "Finished step" in prompt.text and prompt.max_tokens > 0 and USER.get() == "me"
    return PROSE


async def awaited(prompt):
    await asyncio.sleep(0)
    return plain(prompt)


@pytest.mark.parametrize("summarizer", [plain, awaited])
@pytest.mark.parametrize("is_async", [False, True])
def test_either_kind_of_function_in_either_kind_of_fit(messages, summarizer, is_async):
    USER.set("me")
    window = Window("gpt-4o", 3000, summarizer=summarizer)
    fitted = asyncio.run(window.afit(messages)) if is_async else window.fit(messages)
    assert fitted.notes == [] and PROSE in fitted.body[0]["content"]


def test_an_async_summarizer_runs_on_the_callers_loop(messages):
    async def main():
        loops = []

        async def summarizer(_):
            loops.append(asyncio.get_running_loop())
            return PROSE

        await Window("gpt-4o", 3000, summarizer=summarizer).afit(messages)
        assert set(loops) == {asyncio.get_running_loop()}

    asyncio.run(main())


@pytest.mark.parametrize(
    ("summarizer", "cause"), [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: None, "NoneType")]
)
def test_a_failure_is_noted_and_the_fold_is_made(messages, summarizer, cause):
    fitted = Window("gpt-4o", 3000, summarizer=summarizer).fit(messages)
    assert fitted.fold and cause in fitted.notes[0]


def test_a_late_summary_is_not_waited_for(messages):
    done = threading.Event()
    window = Window("gpt-4o", 3000, summarizer=lambda _: done.wait(), summary_timeout=0.05)
    fitted = window.fit(messages)
    done.set()
    assert fitted.fold and len(fitted.notes) == 1


def test_fits_that_reach_a_fold_together_share_its_summary(messages):
    calls = []

    async def main(count):
        window = Window("gpt-4o", 3000, summarizer=lambda _: calls.append(time.sleep(0.1)) or PROSE)
        await asyncio.gather(*(window.afit(messages) for _ in range(count)))

    asyncio.run(main(1))
    alone = len(calls)
    asyncio.run(main(8))
    assert len(calls) == 2 * alone


def test_an_async_summarizer_keeps_its_loop_from_fold_to_fold(messages):
    loops = []

    async def summarizer(_):
        loops.append(asyncio.get_running_loop())
        return PROSE

    for _ in range(2):
        Window("gpt-4o", 3000, summarizer=summarizer).fit(messages)
    assert len(loops) >= 2 and len(set(loops)) == 1 and loops[0].is_running()


def test_a_cancelled_fit_leaves_the_summary_to_the_next(messages):
    async def summarizer(_):
        if not asked.is_set():
            asked.set()
            await asyncio.sleep(60)
        return PROSE

    async def cancel():
        fit = asyncio.create_task(window.afit(messages))
        await asked.wait()
        fit.cancel()
        await asyncio.wait([fit])
        return await window.afit(messages)

    asked, window = asyncio.Event(), Window("gpt-4o", 3000, summarizer=summarizer)
    assert PROSE in asyncio.run(cancel()).body[0]["content"]
