"""LangChain middleware: `create_agent(model, tools, middleware=[FoldMiddleware(window)])`."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.tools import StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool

from . import _bridge
from ._bridge import RECALL, SILENT, Bridge, Edit, Part
from ._window import Fitted, Window

__all__ = ["FoldMiddleware"]

# Providers repeat a reply's `tool_calls` among its blocks, under these types.
_CALLS = ("tool_use", "tool_call", "function_call", "custom_tool_call", "invalid_tool_call")


class FoldMiddleware(AgentMiddleware[Any, Any]):
    """Fits each model call into `window`, and gives the agent a `recall` tool.

    Only what is sent is folded: the agent's state keeps the whole history. Put it last among the
    middleware, so that it counts what the others add.
    """

    def __init__(self, window: Window, *, recall: bool = True) -> None:
        self._bridge = Bridge(window, _describe, _build)
        self._model: str | None = None
        tool = StructuredTool(
            name=RECALL["name"],
            description=RECALL["description"],
            args_schema=RECALL["input_schema"],
            func=self._recall,
            handle_tool_error=True,
        )
        self.tools = [tool] if recall else []

    def _recall(self, runtime: ToolRuntime[Any, Any], **arguments: object) -> str:
        answer = self._bridge.recall(runtime.state["messages"], self._model, arguments)
        if answer.is_error:
            raise ToolException(answer.text)
        return answer.text

    def _around(self, request: ModelRequest[Any]) -> dict[str, object]:
        def setting(*names: str) -> Any:
            values = (
                request.model_settings.get(it) or getattr(request.model, it, 0) for it in names
            )
            return next(filter(None, values), None)

        name, thinking = setting("model_name", "model", "model_id"), setting("thinking")
        self._model = name if isinstance(name, str) else type(request.model).__name__
        return {
            "model": self._model,
            "system": [request.system_message.text] if request.system_message else [],
            "tools": [
                *map(_tool, filter(_is_loaded, request.tools)),
                *_output(request.response_format),
            ],
            "max_tokens": setting("max_tokens", "max_output_tokens"),
            "thinking": isinstance(thinking, dict) and thinking.get("type") == "enabled",
        }

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        for may_retry in (True, False):
            fitted = self._bridge.fit(request.messages, self._around(request))
            try:
                response = handler(request.override(messages=fitted.body))
                break
            except Exception as error:
                if not (fitted.observe_error(error) and may_retry):
                    raise
        return _observed(fitted, response)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        for may_retry in (True, False):
            fitted = await self._bridge.afit(request.messages, self._around(request))
            try:
                response = await handler(request.override(messages=fitted.body))
                break
            except Exception as error:
                if not (fitted.observe_error(error) and may_retry):
                    raise
        return _observed(fitted, response)


def _observed(fitted: Fitted[Any], response: ModelResponse[Any]) -> ModelResponse[Any]:
    for message in response.result:
        if isinstance(message, AIMessage) and message.usage_metadata:
            fitted.observe({"input_tokens": message.usage_metadata["input_tokens"]})
    return response


def _is_loaded(tool: Any) -> bool:
    """What a provider's search loads of the deferred tools shows in the usage that it reports."""
    fields = tool if isinstance(tool, dict) else getattr(tool, "extras", None) or {}
    return not fields.get("defer_loading")


def _tool(tool: Any) -> object:
    # A provider's own tool has a type, and nothing to convert.
    if isinstance(tool, dict) and tool.get("type", "function") not in ("function", "object"):
        return tool
    try:
        function = convert_to_openai_tool(tool)["function"]
    except ValueError:
        return _bridge.tool("tool", None, tool)
    return _bridge.tool(function["name"], function.get("description"), function.get("parameters"))


def _output(strategy: Any) -> list[object]:
    """The schema of a structured reply, which costs about as much as a tool."""
    if strategy is None:
        return []
    if not isinstance(strategy, ToolStrategy | ProviderStrategy):
        strategy = ToolStrategy(getattr(strategy, "schema", strategy))
    specs = strategy.schema_specs if isinstance(strategy, ToolStrategy) else [strategy.schema_spec]
    return [_bridge.tool(spec.name, spec.description, spec.json_schema) for spec in specs]


def _blocks(message: AnyMessage) -> list[Any]:
    return [message.content] if isinstance(message.content, str) else message.content


def _part(block: Any) -> Part:
    if isinstance(block, str):
        return _bridge.text(block)
    kind = block.get("type")
    if kind in ("text", "input_text", "text-plain") and isinstance(block.get("text"), str):
        return _bridge.text(block["text"])
    if kind in _CALLS:
        return SILENT
    if kind in ("thinking", "redacted_thinking", "reasoning", "reasoning_content"):
        held = {**block, **block.get("extras", {}), **(block.get("reasoning_content") or {})}
        texts = (held.get(key) for key in ("thinking", "reasoning", "text"))
        sealed = (held.get(key) for key in ("signature", "data", "encrypted_content"))
        return {"kind": "thinking", "text": _first(*texts), "signature": _first(*sealed)}
    if kind == "compaction":
        return {"kind": "compaction", "text": _first(block.get("content"))}
    if kind == "image_url":
        image = block["image_url"]
        return _bridge.media("image", url=image if isinstance(image, str) else image.get("url"))
    if kind in ("image", "file", "document", "audio", "video"):
        held = {**block, **block.get("source", {}), **block.get("file", {})}
        if held["type"] == "text":
            return _bridge.text(held["data"])
        if held["type"] == "content":
            return _bridge.other(block)
        usual = None if kind in ("file", "document") else f"{kind}/*"
        mime = held.get("mime_type") or held.get("media_type") or usual
        url = held.get("url") or held.get("file_data") or held.get("file_id")
        return _bridge.media(mime, held.get("base64") or held.get("data"), url)
    return _bridge.other(block, _first(*map(block.get, ("tool_use_id", "tool_call_id", "id"))))


def _first(*values: object) -> str | None:
    return next((value for value in values if value and isinstance(value, str)), None)


def _describe(message: AnyMessage) -> tuple[bool, list[Part]]:
    """One part for each block, then one for each call. A result is one part that holds them."""
    parts = [_part(block) for block in _blocks(message)]
    if isinstance(message, ToolMessage):
        failed = message.status == "error"
        return False, [
            {"kind": "result", "id": message.tool_call_id, "error": failed, "parts": parts}
        ]
    if isinstance(message, SystemMessage):
        return False, [{**it, "kind": "system"} if it["kind"] == "text" else it for it in parts]
    if not isinstance(message, AIMessage):
        return getattr(message, "role", None) == "assistant", parts
    calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    parts += [
        {"kind": "call", "id": it["id"], "name": it["name"], "value": it["args"]} for it in calls
    ]
    if thought := _first(message.additional_kwargs.get("reasoning_content")):
        parts.append({"kind": "thinking", "text": thought})
    return True, parts


def _text(own: object, text: str) -> dict[str, Any]:
    """A text block with the other fields of the one that it replaces."""
    kept = own if isinstance(own, dict) and own.get("type") == "text" else {}
    return {**kept, "type": "text", "text": text}


def _content(blocks: list[Any], source: AnyMessage | None) -> Any:
    """A string where the source had one, since not every provider takes blocks."""
    if source is not None and not isinstance(source.content, str):
        return blocks
    return "\n".join(block if isinstance(block, str) else block["text"] for block in blocks)


def _build(source: AnyMessage | None, edit: Edit) -> list[AnyMessage]:
    own = [] if source is None else _blocks(source)
    built: list[AnyMessage] = []
    blocks, calls = [], []
    for piece in edit["parts"]:
        if isinstance(piece, int):
            # Indices past the blocks are calls, which no fold changes.
            blocks += own[piece : piece + 1]
        elif piece["kind"] == "text":
            blocks.append(
                _text(None if piece["source"] is None else own[piece["source"]], piece["text"])
            )
        elif piece["kind"] == "call":
            calls.append({"id": piece["id"], "name": piece["name"], "args": piece["value"]})
        else:
            held = [own[it] if isinstance(it, int) else _text(None, it) for it in piece["parts"]]
            if source is not None:
                return [source.model_copy(update={"content": _content(held, source)})]
            status = "error" if piece["error"] else "success"
            fields = {"tool_call_id": piece["id"], "name": piece["name"], "status": status}
            built.append(ToolMessage(_content(held, None), **fields))
    content = _content(blocks, source)
    if source is not None:
        return [source.model_copy(update={"content": content})]
    if edit["assistant"]:
        return [AIMessage(content, tool_calls=calls)]
    return [*built, HumanMessage(content)] if blocks else built
