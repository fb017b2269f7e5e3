"""A scripted model behind Anthropic's and OpenAI's APIs, which refuses what they would."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ctxfold


def blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def prompt(request):
    """The messages as the model reads them: block by block, without cache marks."""
    read = []
    for message in request["messages"]:
        whole = [message] if message["role"] == "tool" else blocks(message)
        for block in [*whole, *message.get("tool_calls", [])]:
            fields = {key: value for key, value in block.items() if key != "cache_control"}
            read.append((message["role"], fields))
    return read


def signature(before):
    """Binds thinking to all that came before it, other thinking apart."""
    said = [block for block in before if block[1].get("type") != "thinking"]
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()


def broken_rules(request):
    rules = [violation["rule"] for violation in ctxfold.check(request)]
    read = prompt(request)
    for at, (_, block) in enumerate(read):
        if block.get("type") == "thinking" and block["signature"] != signature(read[:at]):
            rules.append("a thinking block is bound to another prefix")
    return rules


class Provider:
    """`script` takes a request, and returns the reply's text and its calls as (id, name, input)."""

    def __init__(self, script, strict=True, surplus=None):
        self.script, self.strict, self.limit = script, strict, None
        # How many more tokens it reports than it counts. Without this it reports no usage.
        self.surplus = surplus
        self.requests, self.rejections = [], []
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                status, kind, body = provider.answer(self.path, request)
                self.send_response(status)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def environment(self, home):
        """All the environment that a client of this provider gets."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "mock",
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": "mock",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def answer(self, path, request):
        tokens = ctxfold.Window().inspect(request).total_tokens
        if "count_tokens" in path:
            return 200, "application/json", json.dumps({"input_tokens": tokens})
        rules = broken_rules(request) if self.strict else []
        if self.limit and tokens > self.limit:
            rules.append(f"prompt is too long: {tokens} tokens > {self.limit} maximum")
        if rules:
            self.rejections += rules
            error = {"type": "invalid_request_error", "message": "; ".join(rules)}
            return 400, "application/json", json.dumps({"type": "error", "error": error})
        self.requests.append(request)
        reply = chat if "chat" in path else anthropic
        message = reply(
            request, 0 if self.surplus is None else tokens + self.surplus, *self.script(request)
        )
        if request.get("stream"):
            return 200, "text/event-stream", "".join(events(message))
        return 200, "application/json", json.dumps(message)


def chat(request, tokens, text, calls):
    message = {"role": "assistant", "content": text}
    for id, name, input in calls:
        function = {"name": name, "arguments": json.dumps(input)}
        call = {"id": id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    return {
        "id": f"reply-{hash(str(message))}",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        ],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9},
    }


def anthropic(request, tokens, text, calls):
    content = [{"type": "text", "text": text}]
    content += [{"type": "tool_use", "id": i, "name": n, "input": given} for i, n, given in calls]
    if request.get("thinking", {}).get("type") == "enabled":
        signed = signature(prompt(request))
        content.insert(0, {"type": "thinking", "thinking": "What next?", "signature": signed})
    return {
        "id": f"msg_{hash(str(content))}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": tokens, "output_tokens": 9},
    }


def events(message):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    yield event("message_start", message={**message, "content": [], "stop_reason": None})
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            keys = [key for key in block if key != "type"]
            start = {**block, **dict.fromkeys(keys, "")}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in keys]
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=it) for it in deltas)
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield event("message_delta", delta=stop, usage=message["usage"])
    yield event("message_stop")
