"""Hooks for the Claude Agent SDK: `query(prompt=..., options=with_ctxfold(options))`."""

import json
import logging
import os
import sys
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from ._calls import Path, call, off_loop
from ._errors import CtxfoldError

__all__ = ["with_ctxfold"]

_MATCHERS = {
    "PostToolUse": "^(Bash|PowerShell|Read|Grep|WebFetch|mcp__.*)$",
    "PreCompact": None,
    "SessionStart": "compact",
}


def with_ctxfold(
    options: ClaudeAgentOptions | None = None, *, budget: int = 4000, archive: Path | None = None
) -> ClaudeAgentOptions:
    """`options` with ctxfold's hooks and its MCP server added.

    A tool's output of over `budget` tokens is archived and sliced. Before a compaction the whole
    session is archived, and after it the todo list and excerpts come back. `archive` is an SQLite
    file or a postgres:// URL; by default it is the command's, in the user's data folder.
    """
    options = options or ClaudeAgentOptions()
    if not isinstance(options.mcp_servers, dict):
        raise TypeError("mcp_servers must be a dict, so that ctxfold's server can be added")
    project = [f"--workspace={os.path.abspath(options.cwd or '.')}"]
    if archive is not None:
        project.append(
            f"--archive={archive if '://' in str(archive) else os.path.abspath(archive)}"
        )

    async def hook(event: Any, _call_id: str | None, _context: Any) -> Any:
        arguments = [*project, f"--budget={budget}"]
        try:
            answer = await off_loop(lambda: call("hook", event, arguments=arguments))
        except CtxfoldError as error:
            # The agent goes on as if there were no hook.
            logging.getLogger("ctxfold").warning("%s", error)
            return {}
        if event["hook_event_name"] == "PreCompact":
            return {"systemMessage": answer}
        return json.loads(answer or "{}")

    hooks: Any = dict(options.hooks or {})
    for event, matcher in _MATCHERS.items():
        hooks[event] = [*hooks.get(event, ()), HookMatcher(matcher, [hook])]
    server: Any = {"command": sys.executable, "args": ["-m", "ctxfold", "mcp", *project]}
    return replace(
        options,
        hooks=hooks,
        mcp_servers={**options.mcp_servers, "ctxfold": server},
        allowed_tools=[*options.allowed_tools, "mcp__ctxfold__recall"],
    )
