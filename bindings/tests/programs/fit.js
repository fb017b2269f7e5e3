// Fits the request on standard input as text, and the session in the first argument as objects.
import { text } from "node:stream/consumers";

import { read, Window } from "ctxfold";

const { body, format } = await read(process.argv[2]);
const options = { budget: Number(process.argv[3]), format };
const fitted = await new Window(options).fit(await text(process.stdin));
const objects = await new Window(options).fit(body);
console.log(JSON.stringify([fitted.body, fitted.ledger.segments, objects.body]));
