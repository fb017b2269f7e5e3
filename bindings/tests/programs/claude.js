// Gives the Claude Agent SDK each argument as a prompt, in one session.
import { query } from "@anthropic-ai/claude-agent-sdk";
import { withCtxfold } from "ctxfold/claude-agent";

const options = withCtxfold({ allowedTools: ["Bash"], permissionMode: "default" });
for (const prompt of process.argv.slice(2)) {
  for await (const message of query({ prompt, options })) {
    if (message.type !== "result") continue;
    if (message.is_error) throw new Error(JSON.stringify(message));
    options.resume = message.session_id;
  }
}
