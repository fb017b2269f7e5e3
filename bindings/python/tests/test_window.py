import copy
import enum
import json
import multiprocessing
import pickle
import random
import sys
import threading
import types

import anthropic
import openai
import pydantic
import pytest

import ctxfold
from ctxfold import Window


def test_each_form_comes_back_as_itself(messages):
    window, request = Window(budget=2000), {"model": "gpt-4o", "messages": messages}
    before, body = copy.deepcopy(request), window.fit(request).body
    assert request == before
    assert len(body["messages"]) < 300 and "Never push to main." in body["messages"][0]["content"]
    assert json.loads(window.fit(json.dumps(request)).body) == body
    assert json.loads(window.fit(json.dumps(request).encode("utf-8-sig")).body.decode()) == body
    bare = Window("gpt-4o", 2000)
    assert bare.fit(messages).body == bare.fit(tuple(messages)).body == body["messages"]


def test_untouched_messages_and_fields_are_the_same_objects(messages):
    request = {"messages": messages, "model": "gpt-4o", "metadata": {"run": 1}}
    body = Window(budget=2000).fit(request).body
    recent = body["messages"][1:]
    assert all(a is b for a, b in zip(recent, messages[-len(recent) :], strict=True))
    assert body["metadata"] is request["metadata"]


def test_a_body_does_not_grow_with_the_history(messages):
    body = Window().fit({"model": "gpt-4o", "messages": messages}).body
    assert body["messages"] == messages and body["messages"] is not messages


@pytest.mark.parametrize("format", ["anthropic", "openai-chat", "openai-responses", "gemini"])
def test_objects_give_what_text_gives(session, format):
    request = ctxfold.read(session, to=format).body
    fitted = Window(budget=16_000).fit(request)
    assert fitted.format == format and fitted.fold.replaced > 0
    assert fitted.body == json.loads(Window(budget=16_000).fit(json.dumps(request)).body)
    assert ctxfold.check(fitted.body) == []
    assert fitted.tokens == fitted.ledger.total_tokens <= 16_000 < fitted.original_tokens


def test_an_input_that_is_one_text_is_cut():
    body = Window(budget=2000).fit({"model": "gpt-4o", "input": "a long line\n" * 9000}).body
    assert "[ctxfold cut " in json.dumps(body["input"])


def test_no_change_in_place_is_missed(messages):
    rng, window = random.Random(1), Window(budget=3000)
    request = {"model": "gpt-4o", "messages": messages}
    values = [1, True, 1.0, "1", None, [], {}, 10**30, "half \ud83d", 'a"\\\n\x00', [1], {"a": 1}]
    for _ in range(300):
        message = rng.choice(rng.choice([messages, messages[-6:]]))
        match rng.randrange(5):
            case 0:
                message["content"] = "word " * rng.randrange(1, 50)
            case 1:
                message["content"] = [{"type": "text", "text": "in a block"}]
            case 2 if isinstance(message["content"], list):
                message["content"][0]["text"] += " and more"
            case 3:
                messages.remove(message)
            case _:
                messages[-1]["extra"] = rng.choice(values)
        objects, text = window.fit(request), window.fit(json.dumps(request))
        assert objects.original_tokens == text.original_tokens
        assert json.dumps(objects.body) == json.dumps(json.loads(text.body))


def test_sdk_objects_are_counted_and_kept(messages):
    class Role(str, enum.Enum):
        USER = "user"

    call = anthropic.types.ToolUseBlock(type="tool_use", id="a", name="run", input={"n": 1})
    result = types.MappingProxyType({"type": "tool_result", "tool_use_id": "a", "content": "ok"})
    tail = [{"role": "assistant", "content": (call,)}, {"role": Role.USER, "content": [result]}]
    request = {"model": "claude-sonnet-5-5", "messages": messages + tail, "tools": anthropic.omit}
    fitted = Window(budget=3000).fit(request)
    assert fitted.body["messages"][-2]["content"][0] is call and fitted.notes == []
    assert fitted.ledger.segments["tool_calls"] > 0

    reply = openai.types.chat.ChatCompletionMessage(role="assistant", content="Hello there")
    plain = Window("gpt-4o").fit([messages[0], {"role": "assistant", "content": "Hello there"}])
    fitted = Window("gpt-4o").fit([messages[0], reply])
    assert fitted.body[1] is reply and fitted.tokens == plain.tokens


def test_a_class_given_as_a_schema_is_counted_and_kept(messages):
    class Verdict(pydantic.BaseModel):
        reason: str = pydantic.Field(description="word " * 500)

    fitted = Window("gpt-4o", 3000).fit({"messages": messages, "response_format": Verdict})
    assert fitted.body["response_format"] is Verdict and fitted.ledger.segments["system"] > 500


def test_googles_config_is_counted():
    config = {"system_instruction": "Be careful. " * 100}
    request = {"model": "gemini-2.5-pro", "contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    assert Window().fit({**request, "config": config}).ledger.segments["system"] > 200


def test_what_is_not_json_is_named(messages):
    window = Window("gpt-4o")
    messages[3]["content"] = [{"text": object()}]
    with pytest.raises(ctxfold.InputError, match=r"^messages\[3\].content\[0\].text: .* object"):
        window.fit({"messages": messages})
    messages[3]["content"] = messages
    with pytest.raises(ctxfold.InputError, match="holds itself"):
        window.fit(messages)
    for wrong in ("{", None, 3, {"prompt": "Hi"}):
        with pytest.raises(ctxfold.InputError):
            window.fit(wrong)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": -1}, "budget"),
        ({"budget": "32k"}, "budget"),
        ({"pins": "one"}, "pins"),
        ({"limits": {"user": {"most": 1}}}, "most"),
        ({"tokenizer": "nope"}, "o200k_base"),
        ({"summary_context": 5}, "context"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ctxfold.SettingsError, match=cause):
        Window(**options)


def test_errors_carry_their_figures_across_processes(messages):
    with pytest.raises(ctxfold.TooLargeError) as caught:
        Window("gpt-4o", 700).fit([{"role": "system", "content": "word " * 900}, *messages])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.budget == 700 and error.parts["system prompt"] > 900
    assert str(error.needed) in str(error)
    with pytest.raises(ctxfold.ServerHeldError) as held:
        Window("gpt-4o").fit({"input": "Hi", "previous_response_id": "r"})
    assert held.value.field == "previous_response_id"


def test_recall(messages):
    window = Window("gpt-4o", 2000)
    fitted = window.fit(messages)
    second = f"{fitted.fold.handle}.2"
    assert window.recall(handle=second) == messages[1]["content"]
    assert "step 17 " in window.recall(fitted.body, query="step 17")
    assert window.answer_recall(fitted.body, {"handle": second}) == (messages[1]["content"], False)
    assert window.answer_recall(fitted.body, "{}").is_error
    with pytest.raises(ctxfold.NotFoundError):
        Window().recall(handle=second)


def test_usage_and_overflows_make_the_next_fit_smaller(messages):
    window = Window("gpt-4o", 9000)
    first = window.fit(messages)
    assert not first.observe({}) and first.observe({"usage": {"prompt_tokens": first.tokens + 900}})
    messages += messages[1:3]
    second = window.fit(messages)
    assert second.budget == 8100
    assert not second.observe_error(RuntimeError("rate limit"))
    assert second.observe_error(RuntimeError("context_length_exceeded"))
    assert window.fit(messages).tokens < second.tokens


def test_deferred_tools_are_found_and_loaded():
    def tool(name):
        function = {"name": name, "description": name * 99, "parameters": {"type": "object"}}
        return {"type": "function", "function": function}

    window = Window("gpt-4o", defer_tools={"threshold": 10})
    request = {"messages": [{"role": "user", "content": "Hi"}], "tools": [tool("a"), tool("mail")]}
    assert [it["function"]["name"] for it in window.fit(request).body["tools"]] == ["tool_search"]
    call = {"id": "1", "function": {"name": "tool_search", "arguments": '{"query":"mail"}'}}
    answer = window.answer_tool_search(request, call["function"]["arguments"], "1")
    request["messages"] += [{"role": "assistant", "tool_calls": [call]}, answer]
    assert tool("mail") in window.fit(request).body["tools"]


def test_a_pickled_window_keeps_its_options_and_its_archive(messages, tmp_path):
    ticket = ctxfold.Attachment("ticket", "Ship by Friday.")
    window = Window("gpt-4o", 2000, attachments=[ticket], archive=tmp_path / "archive.db")
    fitted, twin = window.fit(messages), pickle.loads(pickle.dumps(window))
    assert twin.recall(handle=f"{fitted.fold.handle}.1") == "Never push to main."
    assert twin.fit(messages).body == fitted.body and "Friday" in fitted.body[0]["content"]
    assert pickle.loads(pickle.dumps(fitted.ledger)) == fitted.ledger


def fit_body(window, messages):
    return window.fit(messages).body


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_does_not_wait_for_its_parents_threads(messages):
    window = Window("gpt-4o", 2000)
    body = window.fit(messages).body
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_body, (window, messages)).get(60) == body


def test_other_threads_run_during_a_fit(messages):
    text, go, ran = json.dumps(messages * 50), threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    window, usual = Window("gpt-4o", 2000), sys.getswitchinterval()
    thread.start()
    # The interpreter itself now never takes the GIL away.
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any(window.fit(text) and ran for _ in range(50))
    finally:
        sys.setswitchinterval(usual)
        thread.join()


def test_the_ledger_adds_up_and_shows(session):
    report = Window().inspect(session, previews=True)
    assert sum(row["tokens"] for row in report.rows()) == report.total_tokens > 16_000
    assert report == Window().inspect(session.read_bytes(), previews=True)
    assert f"{report.total_tokens:,} tokens" in str(report)
    page = Window("<b>", 900).inspect([{"role": "user", "content": "<script>"}], previews=True)
    assert "&lt;script&gt;" in page._repr_html_() and "<b>" not in page._repr_html_()
