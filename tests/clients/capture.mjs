// Runs one client against a mock on loopback, and prints the last request that it sent.
// Usage: node capture.mjs claude|codex DIRECTORY [FILE_TO_READ], with HOME set to a scratch folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const [client, cwd, fileToRead] = process.argv.slice(2);
const requests = [];

function anthropicEvents() {
  const reads = fileToRead && requests.length === 1;
  const usage = { input_tokens: 10, output_tokens: 1 };
  const id = `msg_${requests.length}`;
  const [block, delta] = reads
    ? [
        { type: "tool_use", id: "toolu_1", name: "Read", input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify({ file_path: fileToRead }) },
      ]
    : [{ type: "text", text: "" }, { type: "text_delta", text: "Done." }];
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model: "mock", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: reads ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function responsesEvents() {
  const content = [{ type: "output_text", text: "Done." }];
  const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
  return [
    { type: "response.created", response: { id: "r" } },
    { type: "response.output_item.done", item: { type: "message", role: "assistant", id: "m", content } },
    { type: "response.completed", response: { id: "r", usage } },
  ];
}

const server = createServer(async (request, response) => {
  const body = await text(request);
  if (!/^\/v1\/(messages|responses)(\?|$)/.test(request.url)) return response.writeHead(404).end();
  requests.push(body);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of client === "claude" ? anthropicEvents() : responsesEvents()) {
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;
const env = { PATH: process.env.PATH, HOME: process.env.HOME };

if (client === "claude") {
  const { query } = await import("@anthropic-ai/claude-agent-sdk");
  const options = {
    cwd,
    permissionMode: "default",
    settingSources: ["user", "project", "local"],
    systemPrompt: { type: "preset", preset: "claude_code" },
    env: { ...env, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  };
  for await (const _ of query({ prompt: "go", options }));
} else {
  const codex = fileURLToPath(new URL("node_modules/.bin/codex", import.meta.url));
  const provider = `model_providers.mock={name="mock",base_url="${url}/v1",wire_api="responses",env_key="MOCK_KEY"}`;
  const args = ["exec", "--json", "--skip-git-repo-check", "-c", 'model_provider="mock"', "-c", provider, "go"];
  await once(spawn(codex, args, { cwd, env: { ...env, MOCK_KEY: "dummy" }, stdio: ["ignore", "ignore", "inherit"] }), "exit");
}
server.closeAllConnections();
server.close();
process.stdout.write(requests.at(-1));
