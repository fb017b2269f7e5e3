// Must type-check against the installed package: the adapter keeps the SDK's own inference.
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool, ToolLoopAgent } from "ai";
import { Window } from "ctxfold";
import { prepareStep, recallTool, withFold } from "ctxfold/ai";
import { z } from "zod";

const window = new Window({ budget: 9000 });
const model = openai("gpt-5");
const tools = {
  add: tool({ inputSchema: z.object({ a: z.number() }), execute: ({ a }) => a + 1 }),
};

const result = await generateText(
  withFold(window, { model, tools, messages: [{ role: "user", content: "Hi" }] }),
);
export const sum: number = result.staticToolResults[0].output;
streamText(withFold(window, { model, tools, prompt: "Hi", stopWhen: stepCountIs(9) }));
new ToolLoopAgent(withFold(window, { model, tools, instructions: "Be brief." }));
const all = { ...tools, recall: recallTool(window) };
await generateText({
  model,
  tools: all,
  prompt: "Hi",
  prepareStep: prepareStep(window, { tools: all }),
});
export const name: string = (await window.fit({ model: "gpt-5", input: "Hi" })).body.model;
