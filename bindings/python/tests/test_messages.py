"""What the adapters do to single messages. Whole agent loops are in bindings/tests."""

import asyncio
import contextlib
from types import SimpleNamespace

import pydantic
import pytest
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic_ai import Agent, Tool
from pydantic_ai import messages as pm
from pydantic_ai.models.function import FunctionModel

import ctxfold
from ctxfold.langchain import FoldMiddleware
from ctxfold.pydantic_ai import Fold, history_processor

LONG = "\n".join(f"line {n} of a long log" for n in range(5000))
# A PNG as far as its size: one pixel.
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"
IMAGE = {"type": "image", "base64": PIXEL, "mime_type": "image/png", "id": "picture"}


def through_langchain(messages, tools=(), **options):
    sent = []
    request = ModelRequest(model=SimpleNamespace(model="gpt-4o"), messages=messages, tools=[*tools])
    middleware = FoldMiddleware(ctxfold.Window(**{"budget": 9000, **options}))
    middleware.wrap_model_call(request, lambda it: sent.extend(it.messages) or ModelResponse([]))
    return sent


def through_pydantic_ai(messages, window):
    model = SimpleNamespace(model_name="claude-sonnet-5-5")
    context = SimpleNamespace(model=model, model_settings=None, model_request_parameters=None)
    return asyncio.run(history_processor(window)(context, messages))


def calling(*ids, content=""):
    return AIMessage(content, tool_calls=[{"id": id, "name": "run", "args": {}} for id in ids])


def same(sent, messages):
    return [id(message) for message in sent] == [id(message) for message in messages]


def odd_history():
    """Valid for some provider, though Anthropic's own rules would refuse most of it."""
    return [
        AIMessage("Hello, how can I help?"),
        SystemMessage("It is Monday."),
        HumanMessage([IMAGE, {"type": "text", "text": " "}, "half \ud83d"]),
        calling("run:0", "run:0", content=[{"type": "reasoning", "reasoning": "Hm.", "id": "rs"}]),
        ToolMessage("", tool_call_id="run:0"),
        ToolMessage([IMAGE], tool_call_id="run:0"),
        AIMessage(""),
        SystemMessage("It is Tuesday."),
        calling("run:0", content=[{"type": "unheard_of", "value": object()}]),
        ToolMessage("ok", tool_call_id="run:0"),
    ]


def test_a_history_that_fits_is_not_touched():
    messages = [SystemMessage("Be brief."), *odd_history()]
    assert same(through_langchain(messages), messages)


def test_a_fold_keeps_the_newest_of_equal_messages_and_their_reasoning():
    messages = [SystemMessage("Be brief."), *(it for _ in range(30) for it in odd_history())]
    sent = through_langchain(messages, budget=20_000)
    assert sent[0] is messages[0] and sent[1].content.startswith("<ctxfold-record")
    assert len(sent) < len(messages) and same(sent[-10:], messages[-10:])


def test_a_cut_message_keeps_all_else():
    result = ToolMessage([LONG, IMAGE], tool_call_id="a", id="m", artifact=[1], status="error")
    messages = [
        HumanMessage("Look."),
        calling("a", "b"),
        result,
        ToolMessage("ok", tool_call_id="b"),
    ]
    *_, call, cut, other = through_langchain(messages)
    assert call is messages[1] and other is messages[3]
    assert (
        cut.content[0]["text"].startswith("[ctxfold cut ") and cut.content[1] is result.content[1]
    )
    assert cut.model_copy(update={"content": result.content}) == result

    paste = HumanMessage(LONG, id="m", name="me", additional_kwargs={"a": 1})
    cut = through_langchain([paste])[-1]
    assert "[ctxfold cut " in cut.content and cut.model_copy(update={"content": LONG}) == paste


def test_an_interrupted_call_is_answered():
    messages = [HumanMessage("Go."), calling("x:1", "b"), ToolMessage("ok", tool_call_id="b")]
    sent = through_langchain([*messages, HumanMessage("Stop.")])
    assert (sent[2].tool_call_id, sent[2].name, sent[2].status) == ("x:1", "run", "error")
    assert same(sent[:2] + sent[3:4], messages) and sent[4].content == "Stop."


class Verdict(pydantic.BaseModel):
    reason: str = pydantic.Field(description="word " * 2000)


@pytest.mark.parametrize(
    "around",
    [
        {"response_format": ToolStrategy(Verdict)},
        {"response_format": ProviderStrategy(Verdict)},
        {"response_format": AutoStrategy(Verdict)},
        {"tools": [{"type": "web_search"}, Verdict.model_json_schema()]},
        {"tools": [{"name": "judge", "input_schema": Verdict.model_json_schema()}]},
    ],
)
def test_every_form_of_schema_is_counted(around):
    model, messages = SimpleNamespace(model="gpt-4o"), [HumanMessage("Hi")]
    middleware = FoldMiddleware(ctxfold.Window(budget=1500))
    with pytest.raises(ctxfold.TooLargeError):
        middleware.wrap_model_call(ModelRequest(model=model, messages=messages, **around), None)


def test_a_tool_that_the_provider_defers_is_not_counted():
    tool = {"name": "judge", "input_schema": Verdict.model_json_schema(), "defer_loading": True}
    messages = [HumanMessage("Hi")]
    assert same(through_langchain(messages, tools=[tool], budget=1500), messages)


def test_deferral_is_refused():
    with pytest.raises(ctxfold.SettingsError, match="defer"):
        through_langchain([HumanMessage("Hi")], defer_tools=True)


def test_pydantic_ai_keeps_the_system_prompt_and_the_rest_of_a_cut_prompt():
    system = pm.SystemPromptPart("Be brief.")
    image = pm.BinaryContent.from_data_uri(f"data:image/png;base64,{PIXEL}")
    prompt = pm.UserPromptPart([LONG, pm.CachePoint(), image])
    request = pm.ModelRequest([system, prompt], metadata={"a": 1}, run_id="r")
    sent = through_pydantic_ai([request], ctxfold.Window(budget=9000))
    first, *_, last = (part for message in sent for part in message.parts)
    assert first is system and (sent[-1].metadata, sent[-1].run_id) == ({"a": 1}, "r")
    assert last.content[0].startswith("[ctxfold cut ") and last.content[1:] == prompt.content[1:]


@pytest.mark.parametrize("is_deferred", [False, True])
def test_pydantic_ai_counts_a_deferred_tool_only_once_it_is_revealed(is_deferred):
    tool = Tool(lambda: "ok", name="large", description="word " * 3000, defer_loading=is_deferred)
    model = FunctionModel(lambda *_: pm.ModelResponse([pm.TextPart("Hi")]))
    agent = Agent(model, tools=[tool], capabilities=[Fold(ctxfold.Window(budget=2500))])
    with contextlib.nullcontext() if is_deferred else pytest.raises(ctxfold.TooLargeError):
        assert agent.run_sync("Hello").output == "Hi"


def test_a_history_that_was_folded_before_is_folded_from_its_originals():
    window, history = ctxfold.Window(budget=3000, pins=["step 2 "]), []
    for step in range(200):
        call = pm.ToolCallPart("run", {"step": step}, f"c{step}")
        said = (
            pm.UserPromptPart("Never push.")
            if step == 0
            else pm.ToolReturnPart("run", f"step {step} ok", f"c{step - 1}")
        )
        history = through_pydantic_ai([*history, pm.ModelRequest([said])], window)
        history.append(pm.ModelResponse([pm.ThinkingPart("Hm.", signature="s"), call]))
    contents = [getattr(part, "content", "") for message in history for part in message.parts]
    assert "step 2 ok" in contents and len(history) < 100
    assert [text.count("Never push.") for text in contents if "ctxfold-record" in text] == [1]


def test_langchain_counts_a_document_of_blocks_by_its_text():
    source = {"type": "content", "content": [{"type": "text", "text": LONG}]}
    pasted = HumanMessage([{"type": "document", "source": source}])
    sent = through_langchain([pasted, AIMessage("Read."), HumanMessage("Go on.")])
    assert len(str(sent)) < len(LONG) / 2 and sent[-1].content == "Go on."
