"""Each framework's own agent loop and provider client, against a scripted model.

The checks are made on what reaches the provider.
"""

import asyncio
import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from provider import Provider, prompt

import ctxfold

BUDGET = 9000
STEPS = 36
CLAUDE, GPT = "claude-haiku-4-5", "gpt-4o"
THINKING = {"type": "enabled", "budget_tokens": 1024}
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
TASK = "Find out why the nightly job fails. Never restart the billing service."
# Each takes a tenth of the budget, so an adapter that did not count it would overflow.
SYSTEM = "You look after servers. " + " ".join(f"Rule {n}: be careful." for n in range(140))
DESCRIPTION = "Reads a log. " + " ".join(f"Host {n} has one." for n in range(140))
HUGE = 14
# One provider reports no usage, which would hide a wrong count. The other reports more than ours.
SURPLUS = {CLAUDE: None, GPT: 1500}


def log(number):
    lines = range(1500 if number == HUGE else 25)
    return "\n".join(f"job {number} wrote batch {number * 7919 + line} to disk" for line in lines)


def results(request):
    """What each call was answered with, as JSON."""
    read = (block for _, block in prompt(request))
    ids = ((block.get("tool_use_id") or block.get("tool_call_id"), block) for block in read)
    return {id: json.dumps(block) for id, block in ids if id}


def script(request):
    step = max((int(id.split("_")[1]) + 1 for id in results(request)), default=0)
    if step == STEPS:
        return "Found it.", []
    if step == STEPS - 2:
        return "Let me search.", [(f"call_{step}", "recall", {"query": "job 3 batch 23770"})]
    if step == STEPS - 1:
        handle = re.search(r'ctxfold-record handle=\\"(\w+)', json.dumps(request))[1]
        return "And the task.", [(f"call_{step}", "recall", {"handle": f"{handle}.1"})]
    numbers = [step] if step % 5 else [step, step + 100]
    return f"Step {step}.", [(f"call_{step}_{n}", "read_log", {"number": n}) for n in numbers]


def verify(provider, rejections=0, kept=(TASK, SYSTEM, DESCRIPTION), first=PIXEL):
    assert len(provider.rejections) == rejections, provider.rejections
    requests = provider.requests
    assert len(requests) == STEPS + 1
    sizes = [ctxfold.Window().inspect(request).total_tokens for request in requests]
    assert 0.6 * BUDGET < max(sizes) + (provider.surplus or 0) <= BUDGET

    texts = [json.dumps(request) for request in requests]
    assert all(words in text for words in kept for text in texts)
    assert first in texts[0]
    assert "[ctxfold cut " in results(requests[HUGE + 1])[f"call_{HUGE}_{HUGE}"]

    records = [re.findall(r'ctxfold-record handle=\\"(\w+)', text) for text in texts]
    assert len({handle for handles in records for handle in handles}) >= 3
    for (old, before), (new, after) in itertools.pairwise(zip(records, requests, strict=True)):
        assert old != new or prompt(after)[: len(prompt(before))] == prompt(before)
    if "thinking" in requests[0]:
        assert sum('"signature"' in text for text in texts) > STEPS / 2

    assert "job 3 wrote batch 23770 to disk" in results(requests[-2])[f"call_{STEPS - 2}"]
    assert TASK in results(requests[-1])[f"call_{STEPS - 1}"]


def langchain_agent(url, model):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    from ctxfold.langchain import FoldMiddleware

    if model == CLAUDE:
        chat = ChatAnthropic(model=model, base_url=url, api_key="-", thinking=THINKING)
    else:
        chat = ChatOpenAI(model=model, base_url=url, api_key="-")

    @tool(description=DESCRIPTION)
    def read_log(number: int) -> str:
        return log(number)

    middleware = [FoldMiddleware(ctxfold.Window(budget=BUDGET))]
    agent = create_agent(chat, [read_log], system_prompt=SYSTEM, middleware=middleware)
    image = {"type": "image", "base64": PIXEL, "mime_type": "image/png"}
    return agent, {
        "messages": [{"role": "user", "content": [{"type": "text", "text": TASK}, image]}]
    }


@pytest.mark.parametrize(("model", "is_async"), [(CLAUDE, False), (GPT, True)])
def test_langchain(model, is_async):
    with Provider(script, surplus=SURPLUS[model]) as provider:
        agent, start = langchain_agent(provider.url, model)
        state = asyncio.run(agent.ainvoke(start)) if is_async else agent.invoke(start)
    verify(provider)
    assert log(HUGE) in [message.content for message in state["messages"]]


def test_langchain_fits_again_after_an_overflow():
    with Provider(script) as provider:
        provider.limit = 7000
        agent, start = langchain_agent(provider.url, CLAUDE)
        agent.invoke(start)
    verify(provider, rejections=1)


@pytest.mark.parametrize("model", [CLAUDE, GPT])
@pytest.mark.parametrize("replaces_history", [False, True])
def test_pydantic_ai(model, replaces_history):
    from pydantic_ai import Agent, BinaryContent, Tool, UsageLimits
    from pydantic_ai.capabilities import ProcessHistory
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    from ctxfold.pydantic_ai import Fold, history_processor, recall_tool

    def read_log(number: int) -> str:
        return log(number)

    window, tools = ctxfold.Window(budget=BUDGET), [Tool(read_log, description=DESCRIPTION)]
    fold = ProcessHistory(history_processor(window)) if replaces_history else Fold(window)
    tools += [recall_tool(window)] if replaces_history else []
    with Provider(script, surplus=None if replaces_history else SURPLUS[model]) as provider:
        client = {"base_url": provider.url, "api_key": "-"}
        if model == CLAUDE:
            chat = AnthropicModel(model, provider=AnthropicProvider(**client))
            settings = {"anthropic_thinking": THINKING, "max_tokens": 2000}
        else:
            chat, settings = OpenAIChatModel(model, provider=OpenAIProvider(**client)), {}
        # The first stands in the history, and the second beside it.
        system = {"system_prompt" if model == CLAUDE else "instructions": SYSTEM}
        agent = Agent(chat, tools=tools, capabilities=[fold], model_settings=settings, **system)
        image = BinaryContent.from_data_uri(f"data:image/png;base64,{PIXEL}")
        result = agent.run_sync([TASK, image], usage_limits=UsageLimits(request_limit=STEPS + 1))
    verify(provider)
    kept = [part for message in result.all_messages() for part in message.parts]
    assert (log(HUGE) in [getattr(part, "content", "") for part in kept]) != replaces_history


@pytest.mark.parametrize("version", ["6", "7"])
@pytest.mark.parametrize(
    ("model", "loop"), [(CLAUDE, "generateText"), (CLAUDE, "streamText"), (GPT, "ToolLoopAgent")]
)
def test_ai_sdk(version, model, loop):
    folder = Path(os.environ["CTXFOLD_NODE_PROJECTS"], f"ai-{version}")
    with Provider(script, surplus=SURPLUS[model]) as provider:
        job = {"url": provider.url, "model": model, "loop": loop, "budget": BUDGET, "task": TASK}
        job |= {"system": SYSTEM, "description": DESCRIPTION, "image": PIXEL}
        job["logs"] = [log(number) for number in range(STEPS + 100)]
        command = ["node", "ai.js"]
        subprocess.run(command, input=json.dumps(job), text=True, cwd=folder, check=True)
    verify(provider)


def test_rig(tmp_path):
    paths = [tmp_path / f"{number}.log" for number in range(STEPS + 100)]
    for number, path in enumerate(paths):
        path.write_text(log(number))
    with Provider(script) as provider:
        environment = provider.environment(tmp_path)
        command = [os.environ["CTXFOLD_RIG_EXAMPLE"], TASK, *paths]
        assert subprocess.check_output(command, env=environment, text=True) == "Found it.\n"
    verify(provider, kept=[TASK], first=TASK)
