"""For pydantic-ai: `Agent(model, capabilities=[Fold(window)])`, or a history processor."""

import copy
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai import RunContext, Tool
from pydantic_ai import messages as pm
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters
from pydantic_ai.toolsets import FunctionToolset

from . import _bridge
from ._bridge import RECALL, SILENT, Bridge, Edit, Part
from ._window import Fitted, Window

__all__ = ["Fold", "history_processor", "recall_tool"]

Messages = list[pm.ModelMessage]


@dataclass
class Fold(AbstractCapability[Any]):
    """Fits each model request into `window`, and gives the agent a `recall` tool.

    Only what is sent is folded: `all_messages()` keeps the whole history.
    """

    window: Window
    recall: bool = True
    _fitted: Fitted[Messages] | None = field(default=None, init=False, repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return FunctionToolset([recall_tool(self.window)], id="ctxfold") if self.recall else None

    async def for_run(self, ctx: RunContext[Any]) -> "Fold":
        return copy.copy(self)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        asked = request_context
        around = _around(asked.model, asked.model_settings, asked.model_request_parameters)
        self._fitted = await Bridge(self.window, _describe, _build).afit(asked.messages, around)
        return replace(asked, messages=self._fitted.body)

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: pm.ModelResponse,
    ) -> pm.ModelResponse:
        if self._fitted:
            self._fitted.observe({"input_tokens": response.usage.input_tokens})
        return response


def history_processor(window: Window) -> Callable[[RunContext[Any], Messages], Awaitable[Messages]]:
    """A function for `ProcessHistory`, which puts the folded history in place of the run's own.

    The originals are then in the window's archive alone.
    """
    bridge = Bridge(window, _describe, _build)

    async def fold(ctx: RunContext[Any], messages: Messages) -> Messages:
        around = _around(ctx.model, ctx.model_settings, ctx.model_request_parameters)
        return (await bridge.afit(messages, around)).body

    return fold


def recall_tool(window: Window) -> Tool[Any]:
    """The tool with which the model gets back what was folded. `Fold` adds it by itself."""
    bridge = Bridge(window, _describe, _build)

    def recall(ctx: RunContext[Any], **arguments: object) -> str:
        # A wrong handle is the model's to mend, and must not use up the run's retries.
        return bridge.recall(ctx.messages, ctx.model.model_name, arguments).text

    name, description = RECALL["name"], RECALL["description"]
    return Tool.from_schema(recall, name, description, RECALL["input_schema"], takes_ctx=True)


def _around(model: Any, settings: Any, asked: ModelRequestParameters | None) -> dict[str, object]:
    asked, settings = asked or ModelRequestParameters(), settings or {}
    tools = [
        _bridge.tool(tool.name, tool.description, tool.parameters_json_schema)
        for tool in [*asked.function_tools, *asked.output_tools]
        if not tool.defer_loading or tool.name in asked.revealed_tool_names
    ]
    if (output := asked.output_object) and not asked.output_tools:
        tools.append(_bridge.tool(output.name or "output", output.description, output.json_schema))
    # A model without adaptive thinking turns the general setting into a fixed budget.
    is_adaptive = isinstance(model, Model) and model.profile.get(
        "anthropic_supports_adaptive_thinking"
    )
    usual = "enabled" if settings.get("thinking") and not is_adaptive else None
    return {
        "model": model.model_name,
        "system": [part.content for part in asked.instruction_parts or ()],
        "tools": tools,
        "max_tokens": settings.get("max_tokens"),
        "thinking": settings.get("anthropic_thinking", {}).get("type", usual) == "enabled",
    }


def _item(item: Any) -> Part:
    if isinstance(item, str | pm.TextContent):
        return _bridge.text(item if isinstance(item, str) else item.content)
    if isinstance(item, pm.BinaryContent):
        return _bridge.media(item.media_type, item.data)
    if isinstance(item, pm.ImageUrl | pm.AudioUrl | pm.VideoUrl | pm.DocumentUrl):
        kind = item.kind.removesuffix("-url")
        return _bridge.media(None if kind == "document" else f"{kind}/*", url=item.url)
    if isinstance(item, pm.UploadedFile):
        return _bridge.media(item.media_type, url=item.file_id)
    return SILENT


def _items(part: Any) -> list[Any]:
    """What a user's prompt or a tool's result holds."""
    if isinstance(part, pm.ToolReturnPart):
        return [part.model_response_str(wrap_if_error=False), *part.files]
    return [part.content] if isinstance(part.content, str) else list(part.content)


def _parts(part: Any) -> list[Part]:
    """One for each item of a user's prompt, and one for any other part."""
    match part.part_kind:
        case "user-prompt":
            return [_item(item) for item in _items(part)] or [SILENT]
        case "text":
            return [_bridge.text(part.content)]
        case "thinking":
            return [{"kind": "thinking", "text": part.content, "signature": part.signature}]
        case "tool-call":
            call = {"id": part.tool_call_id, "name": part.tool_name, "value": part.args_as_dict()}
            return [{"kind": "call", **call}]
        case "tool-return":
            held, failed = [_item(item) for item in _items(part)], part.outcome != "success"
            return [{"kind": "result", "id": part.tool_call_id, "error": failed, "parts": held}]
        case "retry-prompt" if part.tool_name:
            held = [_bridge.text(part.model_response())]
            return [{"kind": "result", "id": part.tool_call_id, "error": True, "parts": held}]
        case "retry-prompt" | "retry-feedback":
            return [_bridge.text(f"<system-reminder>{part.model_response()}</system-reminder>")]
        case "builtin-tool-call":
            return [_bridge.other(part.args, part.tool_call_id)]
        case "builtin-tool-return":
            return [_bridge.other(part.content, part.tool_call_id)]
        case "file":
            return [_item(part.content)]
        case "speech":
            return [_bridge.text(part.content)]
        case "compaction":
            return [{"kind": "compaction", "text": part.content or ""}]
    # The rest set instructions, tools or state from their place on, as system messages do.
    said = (getattr(part, name, None) for name in ("content", "text"))
    text = next((it for it in said if it and isinstance(it, str)), None)
    return [{"kind": "system", "text": text or f"[{part.part_kind}]"}]


def _describe(message: pm.ModelMessage) -> tuple[bool, list[Part]]:
    parts = [described for part in message.parts for described in _parts(part)]
    return isinstance(message, pm.ModelResponse), parts


def _built(piece: Part, own: Any, assistant: bool) -> Any:
    """The part for a piece, from `own` if it has a source."""
    if piece["kind"] == "call":
        return pm.ToolCallPart(piece["name"], piece["value"], piece["id"])
    if piece["kind"] == "text":
        if isinstance(own, pm.TextPart | pm.SystemPromptPart):
            return replace(own, content=piece["text"])
        return (pm.TextPart if assistant else pm.UserPromptPart)(piece["text"])
    if isinstance(own, pm.ToolReturnPart):
        held = [_items(own)[it] if isinstance(it, int) else it for it in piece["parts"]]
        return replace(own, content=held[0] if len(held) == 1 else held)
    text = "\n".join(it for it in piece["parts"] if isinstance(it, str))
    outcome: Any = "failed" if piece["error"] else "success"
    return pm.ToolReturnPart(piece["name"], text, piece["id"], outcome=outcome)


def _build(source: Any, edit: Edit) -> Messages:
    own: list[Any] = [] if source is None else list(source.parts)
    places = [(part, item) for part in own for item in range(len(_parts(part)))]
    parts: list[Any] = []
    prompts: list[tuple[int, list[Any]]] = []
    for piece in edit["parts"]:
        at = piece if isinstance(piece, int) else piece.get("source")
        part, item = (None, 0) if at is None else places[at]
        if not isinstance(part, pm.UserPromptPart):
            parts.append(part if isinstance(piece, int) else _built(piece, part, edit["assistant"]))
            continue
        if not parts or parts[-1] is not part:
            prompts.append((len(parts), []))
            parts.append(part)
        prompts[-1][1].extend(_items(part)[item : item + 1] if piece is at else [piece["text"]])
    for at, items in prompts:
        if items != _items(parts[at]):
            parts[at] = replace(
                parts[at], content=items[0] if isinstance(parts[at].content, str) else items
            )
    if source is not None:
        return [replace(source, parts=parts)]
    return [pm.ModelResponse(parts) if edit["assistant"] else pm.ModelRequest(parts)]
