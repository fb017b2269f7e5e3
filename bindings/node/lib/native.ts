/** Loads the addon, and translates names and errors on the way to it and back. */

import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

import * as errors from "./errors.js";

export type Form = "text" | "objects" | "bridged";
export type Host = (
  arguments_: string,
  reply: { send(text: string, failed: boolean): void },
) => void;

export interface Outcome {
  takeChange(): string | null;
  summary(): string;
  ledger(): string;
  observe(reply: string): boolean;
  observeError(error: string): boolean;
}

export interface Engine {
  fitSync(request: string, form: Form): Outcome;
  fit(request: string, form: Form, summarizer?: Host): Promise<Outcome>;
  callSync(call: string, texts: string[]): string;
  call(call: string, texts: string[], host?: Host): Promise<string>;
}

export interface Tools {
  search(query: string, limit: number): string[];
}

interface Addon {
  Engine: new (options: string) => Engine;
  Tools: new (tools: string) => Tools;
  count(text: string, model?: string, tokenizer?: string): number;
  countAsync(text: string, model?: string, tokenizer?: string): Promise<number>;
  run(arguments_: string[]): number;
}

const platform = `${process.platform}-${process.arch}`;
export const addon: Addon = createRequire(import.meta.url)(`../ctxfold.${platform}.node`);

/** Throws `error` as one of ours, if the addon made it. */
export function rethrow(error: unknown): never {
  if (!(error instanceof Error) || !error.message.startsWith('{"class":')) throw error;
  const failure = JSON.parse(error.message);
  const kind = errors[failure.class as keyof typeof errors];
  // The addon names options in snake case: ahead of the cause, and in a list of the known ones.
  const options = /^[\w.]+:|unknown field.*/g;
  const isAboutOptions = kind === errors.SettingsError;
  const message = isAboutOptions ? failure.message.replace(options, camel) : failure.message;
  throw Object.assign(new kind(message), failure.details);
}

export function attempt<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    rethrow(error);
  }
}

/** `value` as JSON. A string is JSON already. */
export function json(value: unknown): string {
  if (typeof value === "string") return value;
  try {
    return JSON.stringify(value) ?? "null";
  } catch (cause) {
    throw new errors.InputError(`the input cannot be written as JSON: ${cause}`, { cause });
  }
}

/** Fields whose own keys are names of tools, segments or headers, and stay as they are. */
const NAMED = new Set(["body", "headers", "limits", "segments", "toolDefinitions", "toolResults"]);
const camel = (name: string) => name.replace(/(?<=[a-z])_([a-z])/g, (_, it) => it.toUpperCase());
const snake = (name: string) => name.replace(/[A-Z]/g, (it) => `_${it.toLowerCase()}`);

function renamed(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (value instanceof URL) return value.protocol === "file:" ? fileURLToPath(value) : value.href;
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).map(([key, field]) => {
    const name = rename(key);
    return [name, NAMED.has(name) ? field : renamed(field, rename)];
  });
  return Object.fromEntries(fields);
}

/** Reads JSON from a file that Python may have written, with `NaN` and `Infinity` as null. */
export function parse(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    const values = /("[^"\\]*(?:\\.[^"\\]*)*")|-?Infinity|NaN/g;
    return JSON.parse(text.replace(values, (_, string) => string ?? "null"));
  }
}

export const toNative = (options: object): string => json(renamed(options, snake));
export const fromNative = <T>(result: string): T => renamed(parse(result), camel) as T;

/** A function for the addon to call. Whatever it throws is the answer's failure. */
export function host<A>(answer: (arguments_: A) => Promise<string>): Host {
  return (arguments_, reply) => {
    answer(fromNative(arguments_)).then(
      (text) => reply.send(text, false),
      (error) => reply.send(String(error), true),
    );
  };
}

export const plain = new addon.Engine("{}");

/** Runs an operation off the event loop. Each of `texts` is a string, or is written as JSON. */
export async function call<T>(
  operation: object,
  texts: unknown[] = [],
  engine = plain,
  function_?: Host,
): Promise<T> {
  const result = engine.call(toNative(operation), texts.map(json), function_);
  return fromNative(await result.catch(rethrow));
}

/** Says where a session is. Unless it is in a file, it is added to `texts`. */
export function source(session: unknown, texts: unknown[], afterCompaction?: boolean): object {
  const isPath =
    session instanceof URL || (typeof session === "string" && !/^\s*[{[]/.test(session));
  return { ...(isPath ? { path: session } : { text: texts.push(session) - 1 }), afterCompaction };
}
