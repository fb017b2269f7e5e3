// Gives the Claude Agent SDK each prompt in turn, in one session, and fails unless all succeed.
// Usage: node claude.mjs URL PLUGIN_FOLDER_OR_EMPTY PROMPT...
import { createRequire } from "node:module";

const clients = createRequire(new URL("../clients/package.json", import.meta.url));
const { query } = await import(clients.resolve("@anthropic-ai/claude-agent-sdk"));
const [url, plugin, ...prompts] = process.argv.slice(2);
const options = {
  permissionMode: "default",
  allowedTools: ["Bash", "Read", "mcp__plugin_ctxfold_ctxfold"],
  systemPrompt: { type: "preset", preset: "claude_code" },
  plugins: plugin ? [{ type: "local", path: plugin }] : [],
  env: {
    ...process.env,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: process.env.MOCK_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  },
};
for (const prompt of prompts) {
  for await (const message of query({ prompt, options })) {
    if (message.type !== "result") continue;
    if (message.is_error) throw new Error(JSON.stringify(message));
    options.resume = message.session_id;
    console.log(message.result);
  }
}
