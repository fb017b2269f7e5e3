// What the adapter does to single messages. Whole agent loops are in bindings/tests.
import assert from "node:assert/strict";
import { test } from "node:test";

import { jsonSchema, Output } from "ai";
import { Window } from "ctxfold";
import { prepareStep, withFold } from "ctxfold/ai";

const providerOptions = { openai: { itemId: "1" } };
const picture = {
  type: "image-data",
  mediaType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB",
};
const long = Array.from({ length: 5000 }, (_, n) => `line ${n} of a long log`);
const call = (id) => ({ type: "tool-call", toolCallId: id, toolName: "run", input: {} });
const result = (id, output) => ({ type: "tool-result", toolCallId: id, toolName: "run", output });
const step = (messages) => ({ model: "openai/gpt-5", messages, steps: [] });
const fit = async (messages) =>
  (await prepareStep(new Window({ budget: 9000 }))(step(messages))).messages;

function history(...outputs) {
  const approval = { type: "tool-approval-request", approvalId: "p", toolCallId: "0" };
  const reasoning = { type: "reasoning", text: "", providerOptions };
  return [
    { role: "system", content: "Be brief." },
    {
      role: "user",
      content: [
        { type: "image", image: new Uint8Array(9) },
        { type: "text", text: "\ud83d" },
      ],
    },
    { role: "assistant", content: [reasoning, ...outputs.map((_, id) => call(`${id}`)), approval] },
    {
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId: "p", approved: true }],
    },
    {
      role: "tool",
      content: outputs.map((it, id) => ({ ...result(`${id}`, it), providerOptions })),
      providerOptions,
    },
  ];
}

test("a history that fits is not touched", async () => {
  const messages = history({ type: "execution-denied" }, { type: "content", value: [picture] });
  const sent = await fit(messages);
  assert.equal(sent.length, messages.length);
  sent.forEach((message, at) => assert.equal(message, messages[at]));
});

test("a cut message keeps all else", async () => {
  const messages = history(
    { type: "content", value: [{ type: "text", text: long.join("\n") }, picture] },
    { type: "error-json", value: long },
    { type: "text", value: "ok" },
  );
  const sent = await fit(messages);
  [0, -3, -2].forEach((at) => assert.equal(sent.at(at), messages.at(at)));
  const [content, json, short] = sent.at(-1).content;
  assert.match(content.output.value[0].text, /^\[ctxfold cut /);
  assert.equal(content.output.value[1], picture);
  assert.equal(json.output.type, "error-text");
  assert.equal(short, messages.at(-1).content[2]);
  assert.ok([sent.at(-1), content, json].every((it) => it.providerOptions === providerOptions));
});

test("the host's own prepareStep runs first, and what it sets is counted", async () => {
  const own = (changes) =>
    withFold(new Window({ budget: 9000 }), { model: "m", prepareStep: () => changes });
  const messages = [{ role: "user", content: "Hi" }];
  const prepared = await own({ activeTools: [], toolChoice: "none" }).prepareStep(step(messages));
  assert.deepEqual(prepared, { activeTools: ["recall"], toolChoice: "none", messages });
  await assert.rejects(own({ system: long.join("\n") }).prepareStep(step(messages)), {
    name: "TooLargeError",
  });
});

test("a reply's schema is counted, and a deferred tool is not", async () => {
  const schema = jsonSchema({ type: "object", properties: { a: { description: long.join() } } });
  const run = (around) =>
    prepareStep(new Window({ budget: 9000 }), around)(step([{ role: "user", content: "Hi" }]));
  const tools = (deferLoading) => ({
    a: { inputSchema: schema, providerOptions: { anthropic: { deferLoading } } },
  });
  await assert.rejects(run({ output: Output.object({ schema }) }), { name: "TooLargeError" });
  await assert.rejects(run({ tools: tools(false) }), { name: "TooLargeError" });
  assert.equal((await run({ tools: tools(true) })).messages.length, 1);
});
