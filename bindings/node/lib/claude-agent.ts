/** Hooks for the Claude Agent SDK: `query({ prompt, options: withCtxfold(options) })`. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

import type { HookCallback, Options } from "@anthropic-ai/claude-agent-sdk";

import { call } from "./native.js";

export interface HookOptions {
  /** A tool's output of over this many tokens is archived and sliced; 4,000 by default. */
  budget?: number;
  /** An SQLite file or a postgres:// URL. By default the command's, in the user's data folder. */
  archive?: string;
}

const MATCHERS = [
  ["PostToolUse", "^(Bash|PowerShell|Read|Grep|WebFetch|mcp__.*)$"],
  ["PreCompact", undefined],
  ["SessionStart", "compact"],
] as const;

/**
 * `options` with ctxfold's hooks and its MCP server added.
 *
 * Oversized output is archived and sliced. Before a compaction the whole session is archived, and
 * after it the todo list and excerpts come back.
 */
export function withCtxfold(
  options: Options = {},
  { budget = 4000, archive }: HookOptions = {},
): Options {
  const project = [`--workspace=${resolve(options.cwd ?? ".")}`];
  if (archive) project.push(`--archive=${archive.includes("://") ? archive : resolve(archive)}`);
  const hook: HookCallback = async (event) => {
    try {
      const answer = await call<string>(
        { hook: { arguments: [...project, `--budget=${budget}`] } },
        [event],
      );
      return event.hook_event_name === "PreCompact"
        ? { systemMessage: answer }
        : JSON.parse(answer || "{}");
    } catch (error) {
      // The agent goes on as if there were no hook.
      process.emitWarning(error as Error);
      return {};
    }
  };
  const hooks = { ...options.hooks };
  for (const [event, matcher] of MATCHERS) {
    hooks[event] = [...(hooks[event] ?? []), { matcher, hooks: [hook] }];
  }
  const command = fileURLToPath(new URL("command.js", import.meta.url));
  const ctxfold = { command: process.execPath, args: [command, "mcp", ...project] };
  return {
    ...options,
    hooks,
    mcpServers: { ...options.mcpServers, ctxfold },
    allowedTools: [...(options.allowedTools ?? []), "mcp__ctxfold__recall"],
  };
}
