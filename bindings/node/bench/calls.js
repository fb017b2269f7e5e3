// Prints the seconds of one library call, for `scripts/scale`. Usage: node calls.js CALL INPUT
import { readdirSync, readFileSync, statSync } from "node:fs";

import * as ctxfold from "ctxfold";

const BUDGET = 32_000;
const query = "timeout";
const REPLY = { usage: { prompt_tokens: 30_000, completion_tokens: 10 } };
const OPENING = [{ role: "user", content: "Go on." }];

async function onRequest(name, request) {
  const window = new ctxfold.Window({
    // Even the tiny input is over the smaller budget.
    budget: ["recall an item", "search the archive"].includes(name) ? 1000 : BUDGET,
    archive: ["fit to SQLite", "search the archive"].includes(name) ? "new.db" : undefined,
    summarizer: name === "fit with a summary" ? () => "A summary." : undefined,
    deferTools: ["defer", "tool search"].includes(name),
  });
  const fit = () => window.fit(request);
  const cold = {
    fit,
    "fit to SQLite": fit,
    "fit with a summary": fit,
    defer: fit,
    check: () => ctxfold.check(request),
    convert: () => ctxfold.read(request, { to: "gemini" }),
    inspect: () => window.inspect(request),
    recall: () => window.recall({ request, query }),
    catalog: () => new ctxfold.Catalog(request).search("read file"),
  };
  if (name in cold) return cold[name];
  const fitted = await fit();
  return {
    "next fit": fit,
    ledger: () => fitted.ledger,
    observe: () => fitted.observe(REPLY),
    "recall an item": () => window.recall({ handle: `${fitted.fold.handle}.1` }),
    "search the archive": () => window.recall({ query }),
    "tool search": () => window.answerToolSearch(request, { query: "read file" }, "c"),
  }[name];
}

async function prepared(name, path) {
  const text = statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  const workspace = new ctxfold.Workspace(path);
  const evaluate = (budget) => () => {
    const sessions = readdirSync(path).map((file) => `${path}/${file}`);
    return ctxfold.evaluate(name, { sessions, budget });
  };
  const calls = {
    count: () => ctxfold.count(text),
    slice: () => ctxfold.sliceText(text, { budget: 2000, query, name: path }),
    read: () => ctxfold.read(text),
    map: () => ctxfold.mapTree(path, { budget: 4000 }),
    load: () => workspace.load(),
    write: async () => {
      for (const write of ["addTodo", "tickTodo", "remember"]) await workspace[write]("Ship");
    },
    "fit with a workspace": () => new ctxfold.Window({ budget: BUDGET, workspace }).fit(OPENING),
    "later-use": evaluate(BUDGET / 2),
    needles: evaluate(BUDGET / 2),
    cost: evaluate(BUDGET),
  };
  return calls[name] ?? onRequest(name, JSON.parse(text));
}

const call = await prepared(...process.argv.slice(2));
const start = performance.now();
await call();
console.log((performance.now() - start) / 1000);
