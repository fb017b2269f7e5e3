// Times `count` beside js-tiktoken, and `fit`. Usage: node bench/speed.js SESSION...
import assert from "node:assert/strict";

import { count, read, Window } from "ctxfold";
import { getEncoding } from "js-tiktoken";

const ROUNDS = 9;
const encoding = getEncoding("o200k_base");

/** Each contender's best time in milliseconds. */
async function fastest(...contenders) {
  const best = contenders.map(() => Infinity);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, run] of contenders.entries()) {
      const start = performance.now();
      await run(round);
      best[at] = Math.min(best[at], performance.now() - start);
    }
  }
  return best;
}

const paths = process.argv.slice(2);
const sessions = await Promise.all(paths.map((path) => read(path, { to: "openai-chat" })));
const contents = sessions.flatMap(({ body }) => body.messages.map((message) => message.content));
const bytes = Buffer.from(contents.filter((content) => typeof content === "string").join("\n"));
for (const size of [4096, 60]) {
  // No piece is counted twice.
  const each = Math.min(Math.floor(bytes.length / size / ROUNDS), 5000);
  const piece = (at) => bytes.toString("utf8", at * size, (at + 1) * size);
  const batch = (_, round) => Array.from({ length: each }, (_, at) => piece(at * ROUNDS + round));
  const batches = Array.from({ length: ROUNDS }, batch);
  const counts = [[], []];
  const times = await fastest(
    (round) => counts[0].push(batches[round].map((text) => encoding.encode(text, [], []).length)),
    (round) => counts[1].push(batches[round].map((text) => count(text))),
  );
  assert.deepEqual(counts[1], counts[0]);
  const [theirs, ours] = times.map((time) => ((time / each) * 1e3).toFixed(2));
  console.log(
    `count, ${size} bytes: js-tiktoken ${theirs} µs, ours ${ours} µs, ${(theirs / ours).toFixed(1)}x`,
  );
}

for (const [at, { body }] of sessions.entries()) {
  const options = { model: "gpt-4o", budget: 32_000 };
  const window = new Window(options);
  const { originalTokens } = await window.fit(body);
  const times = await fastest(
    () => new Window(options).fit(body),
    () => {
      body.messages.push(
        { role: "assistant", content: "Done." },
        { role: "user", content: "Go on." },
      );
      return window.fit(body);
    },
    () => JSON.stringify(body),
  );
  const [cold, steady, writing] = times.map((time) => time.toFixed(1));
  console.log(
    `${paths[at]}, ${originalTokens} tokens: cold ${cold} ms, steady ${steady} ms, of which JSON.stringify ${writing} ms`,
  );
}
