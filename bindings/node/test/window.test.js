import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import * as ctxfold from "ctxfold";

const { Window } = ctxfold;
const session = new URL("../../../corpora/session.jsonl", import.meta.url);

function history(steps = 300) {
  const messages = [{ role: "user", content: "Never push to main." }];
  for (let step = 0; step < steps; step++) {
    messages.push({ role: "assistant", content: `Finished step ${step}.` });
    messages.push({ role: "user", content: "Go on." });
  }
  return messages;
}

function folder(context) {
  const path = mkdtempSync(join(tmpdir(), "ctxfold-"));
  context.after(() => rmSync(path, { recursive: true }));
  return path;
}

test("each form comes back as itself, with the caller's own objects", async () => {
  const request = { model: "gpt-4o", messages: history(), metadata: { half: "\ud83d" } };
  const window = new Window({ model: "gpt-4o", budget: 2000 });
  const { body, fold, ledger, tokens } = await window.fit(request);
  assert.equal(request.messages.length, 601);
  assert.equal(body.metadata, request.metadata);
  body.messages
    .slice(1)
    .forEach((it, at) => assert.equal(it, request.messages[fold.replaced + at]));
  assert.match(body.messages[0].content, /Never push to main/);
  assert.deepEqual(JSON.parse(window.fitSync(JSON.stringify(request)).body), body);
  assert.deepEqual(window.fitSync(request.messages).body, body.messages);
  assert.ok(fold.isNew !== undefined && ledger.totalTokens === tokens && tokens <= 2000);
  assert.equal(
    ctxfold.ledgerRows(ledger).reduce((sum, row) => sum + row.tokens, 0),
    tokens,
  );
});

test("a large fit leaves the event loop free, and is of the request as it was", async () => {
  const messages = history(20_000);
  let turns = 0;
  let turning = setImmediate(function turn() {
    turning = setImmediate(turn, turns++);
  });
  const fitting = new Window({ model: "gpt-4o", budget: 2000 }).fit(messages);
  const last = messages.splice(0).at(-1);
  assert.equal((await fitting).body.at(-1), last);
  clearImmediate(turning);
  assert.ok(turns > 0);
});

test("errors are typed, and carry their figures", async () => {
  const system = { role: "system", content: "word ".repeat(9000) };
  const error = await new Window({ budget: 700 }).fit([system, ...history()]).catch((it) => it);
  assert.ok(error instanceof ctxfold.TooLargeError && error.parts["system prompt"] > 9000);
  const circle = [];
  circle.push(circle);
  for (const wrong of ["{", null, undefined, 3, circle]) {
    await assert.rejects(new Window().fit(wrong), ctxfold.InputError);
  }
  for (const options of [{ budgit: 1 }, { budget: NaN }, { budget: 1.5 }, { reservedOutput: -1 }]) {
    const message = new RegExp(Object.keys(options)[0]);
    assert.throws(() => new Window(options), { name: "SettingsError", message });
  }
});

test("a message about a value keeps its spelling", () => {
  assert.throws(() => ctxfold.count("Hi", { tokenizer: "my_own" }), /"my_own".*o200k_base/);
});

test("a process ends while it holds the result of a fit with a summarizer", () => {
  const program = `import { Window } from "ctxfold";
    globalThis.fitted = await new Window({ budget: 3000, summarizer: () => "Done." }).fit([
      { role: "user", content: "Hello" },
    ]);
    console.log(fitted.body.length);`;
  const options = { encoding: "utf8", timeout: 60_000 };
  assert.equal(execFileSync("node", ["--input-type=module", "-e", program], options), "1\n");
});

test("a summarizer adds prose, and its failure is only noted", async () => {
  const fit = (summarizer, more) =>
    new Window({ budget: 3000, summarizer, ...more }).fit(history());
  const summarized = await fit(async ({ maxTokens }) => `All done in ${maxTokens > 0}.`);
  assert.match(summarized.body[0].content, /All done in true/);
  assert.match((await fit(() => assert.fail("no key"))).notes[0], /no key/);
  const late = await fit(() => new Promise(() => {}), { summaryTimeout: 50 });
  assert.ok(late.fold && late.notes.length === 1);
});

test("originals come back, from another window too", async (context) => {
  const archive = join(folder(context), "archive.db");
  const window = new Window({ model: "gpt-4o", budget: 2000, archive });
  const fitted = await window.fit(history());
  const handle = `${fitted.fold.handle}.2`;
  assert.equal(await new Window({ archive }).recall({ handle }), "Finished step 0.");
  assert.match(await window.recall({ request: fitted.body, query: "step 17" }), /step 17\./);
  const answer = await window.answerRecall(fitted.body, { handle });
  assert.deepEqual(answer, { isError: false, text: "Finished step 0." });
  await assert.rejects(new Window().recall({ handle }), { name: "NotFoundError", handle });
  assert.ok(fitted.observeError(new Error("context_length_exceeded")));
  assert.ok((await window.fit(history())).budget < fitted.tokens);
});

test("names of segments and tools keep their spelling", async () => {
  const tools = [{ name: "read_file", description: "Reads.", input_schema: { type: "object" } }];
  const request = { model: "claude-sonnet-5-5", messages: history(1), tools };
  const report = await new Window({ limits: { file_reads: { cap: 9 } } }).inspect(request);
  assert.ok(report.segments.tool_definitions > report.toolDefinitions.host.read_file);
  assert.deepEqual((await ctxfold.read(request)).body, request);
  assert.deepEqual(new ctxfold.Catalog(tools).search("read"), ["read_file"]);
  const deferring = new Window({ deferTools: { threshold: 1 } });
  assert.equal(deferring.fitSync(request).body.tools.length, 2);
  const found = await deferring.answerToolSearch(request, { query: "read" }, "call_1");
  assert.equal(found.content[0].tool_use_id, "call_1");
});

test("counting, slicing, mapping and the workspace", async (context) => {
  const text = readFileSync(session, "utf8");
  assert.equal(ctxfold.count("Hello, world!"), 4);
  const counted = await ctxfold.countAsync(text, { model: "gpt-4" });
  assert.equal(counted, ctxfold.count(text, { tokenizer: "cl100k_base" }));
  const code = Array.from(
    { length: 400 },
    (_, n) => `function step${n}() {\n  return ${n * 37};\n}\n`,
  ).join("");
  const slice = await ctxfold.sliceText(code, { budget: 200, query: "step100", name: "a.js" });
  assert.ok(slice.tokens <= 200 && slice.text.includes("return 3700"));
  const dir = folder(context);
  writeFileSync(join(dir, "a.js"), code);
  assert.match((await ctxfold.mapTree(dir, { budget: 200, query: "step100" })).text, /step100/);
  const workspace = new ctxfold.Workspace(dir);
  await workspace.addTodo("Renew the lease");
  assert.equal((await workspace.load()).loaded[0].kind, "todo");
  const { body } = await new Window({ budget: 3000, workspace }).fit(history());
  assert.match(body[0].content, /Renew the lease/);
});

test("a function is scored as the command scores", async () => {
  const compactors = {
    again: async (request, budget) => (await new Window({ budget }).fit(request)).body.messages,
    broken: () => assert.fail("oops"),
  };
  const scored = await ctxfold.evaluate("later-use", {
    sessions: [session],
    compactors,
    budget: 8000,
  });
  const command = fileURLToPath(new URL("../dist/command.js", import.meta.url));
  const words = [command, "eval", "later-use", fileURLToPath(session), "--budget=8k", "--json"];
  assert.equal(scored.results[0].laterTerms, JSON.parse(execFileSync("node", words)).later_terms);
  assert.match(scored.results[1].failure, /oops/);
  assert.ok(scored.rows[0].laterTermsOf > 0);
});

test("numbers that only Python writes are read as null", async () => {
  const { body } = await ctxfold.read(
    '{"top_p":NaN,"messages":[{"role":"user","content":"\\"NaN"}]}',
  );
  assert.deepEqual(body, { top_p: null, messages: [{ role: "user", content: '"NaN' }] });
});

test("CommonJS can require it", () => {
  assert.equal(createRequire(import.meta.url)("ctxfold").Window, Window);
});
