// Runs one session of the Claude Agent SDK, and prints what became of each tool call.
// Usage: node decide.mjs URL OPTIONS_JSON
import { createRequire } from "node:module";

const clients = createRequire(new URL("../clients/package.json", import.meta.url));
const sdk = await import(clients.resolve("@anthropic-ai/claude-agent-sdk"));
const [url, given] = process.argv.slice(2);
const calls = {};
const ran = async (event) => {
  calls[event.tool_use_id] ??= ["allow", ""];
  return {};
};
const tools = ["look", "drop"].map((name) => sdk.tool(name, name, {}, async () => ({ content: [] })));
const options = {
  ...JSON.parse(given),
  allowDangerouslySkipPermissions: true,
  mcpServers: Object.fromEntries(
    ["shop", "shopping", "mail"].map((name) => [name, sdk.createSdkMcpServer({ name, tools })]),
  ),
  hooks: { PostToolUse: [{ hooks: [ran] }], PostToolUseFailure: [{ hooks: [ran] }] },
  // Nothing that is asked about runs.
  canUseTool: async (_name, _input, { toolUseID, decisionReason }) => {
    calls[toolUseID] = ["ask", decisionReason ?? ""];
    return { behavior: "deny", message: "Not now." };
  },
  env: {
    ...process.env,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: process.env.MOCK_KEY,
    CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    ENABLE_TOOL_SEARCH: "false",
    // The namespace's user is root, for whom bypassPermissions needs this.
    IS_SANDBOX: "1",
  },
};
for await (const message of sdk.query({ prompt: "Go", options })) {
  if (message.type === "result" && message.is_error) throw new Error(JSON.stringify(message));
  if (message.type !== "user") continue;
  for (const block of message.message.content) {
    if (block.type !== "tool_result") continue;
    // Any other error would be a fault in the case, and no decision.
    const text = JSON.stringify(block.content);
    calls[block.tool_use_id] ??= [/denied|deny rule|blocked|No such tool/.test(text) ? "deny" : text, text];
  }
}
console.log(JSON.stringify(calls));
