// Runs the AI SDK's loop on the job that standard input describes.
import { json } from "node:stream/consumers";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import * as ai from "ai";
import { Window } from "ctxfold";
import { withFold } from "ctxfold/ai";
import { z } from "zod";

const job = await json(process.stdin);
const client = { baseURL: `${job.url}/v1`, apiKey: "-" };
const isClaude = job.model.startsWith("claude");
const settings = withFold(new Window({ budget: job.budget }), {
  model: isClaude ? createAnthropic(client)(job.model) : createOpenAI(client).chat(job.model),
  [job.loop === "ToolLoopAgent" ? "instructions" : "system"]: job.system,
  providerOptions: { anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } } },
  maxOutputTokens: 2000,
  stopWhen: ai.stepCountIs(100),
  tools: {
    read_log: ai.tool({
      description: job.description,
      inputSchema: z.object({ number: z.number() }),
      execute: ({ number }) => job.logs[number],
    }),
  },
});
const image = { type: "file", mediaType: "image/png", data: Buffer.from(job.image, "base64") };
const messages = [{ role: "user", content: [{ type: "text", text: job.task }, image] }];
const result = await (job.loop === "ToolLoopAgent"
  ? new ai.ToolLoopAgent(settings).generate({ messages })
  : ai[job.loop]({ ...settings, messages }));
if ((await result.text) !== "Found it.") process.exit(1);
