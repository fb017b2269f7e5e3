/**
 * Context-window management and compaction for agent hosts.
 *
 * Hand a `Window` the request that you are about to send, and send the `body` that it returns.
 * The adapters are in `ctxfold/ai` and `ctxfold/claude-agent`.
 */

export * from "./errors.js";
export * from "./evaluate.js";
export * from "./parts.js";
export type * from "./types.js";
export * from "./window.js";
export * from "./workspace.js";
