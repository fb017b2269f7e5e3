/** The parts that work without a window: counting, slicing, reading and searching. */

import { addon, attempt, call, json, plain, rethrow, source, toNative } from "./native.js";
import type { Tools } from "./native.js";
import type { Counting, Format, Ledger, Request, Row, Session } from "./types.js";

/** The tokens of `text`. */
export function count(text: string, options?: Counting): number {
  return attempt(() => addon.count(text, options?.model, options?.tokenizer));
}

/** As `count`, off the event loop. This pays from about a megabyte. */
export async function countAsync(text: string, options?: Counting): Promise<number> {
  return addon.countAsync(text, options?.model, options?.tokenizer).catch(rethrow);
}

export interface SliceOptions extends Counting {
  budget: number;
  /** Names, words or a plain sentence to look for. */
  query?: string;
  literal?: string;
  regex?: string;
  /** The first and the last line to show, counted from 1. */
  lines?: [number, number];
  /** The file's name, which tells its language. */
  name?: string;
}

export interface Slice {
  /** The lines with their numbers. It is empty if not even one fits. */
  text: string;
  tokens: number;
  /** What the text was taken for, such as `code` or `json`. */
  kind: string;
  /** Whether nothing was left out. */
  whole: boolean;
  /** Whether anything matched. If not, the slice is an overview. */
  matched: boolean;
}

/** The part of code, a log, JSON or any other text that matters, within a budget. */
export async function sliceText(text: string, options: SliceOptions): Promise<Slice> {
  if (typeof text !== "string") throw new TypeError("text must be a string");
  return call({ slice: options }, [text]);
}

/** An outline of the files in `dir`, but for those that are ignored or that its rules deny. */
export function mapTree(
  dir: string | URL,
  options: Counting & { budget: number; query?: string },
): Promise<{ text: string; tokens: number; files: number; unreadable: string[] }> {
  return call({ map: { dir, ...options } });
}

export interface ReadOptions {
  /** The format to write. By default the session's own. */
  to?: Format;
  model?: string;
  /** Read only what the model saw after the host's last compaction. */
  afterCompaction?: boolean;
}

/** A request or a recorded session as a request, with what was skipped or mended. */
export function read(
  session: Session,
  { afterCompaction, ...options }: ReadOptions = {},
): Promise<{ body: object; format: Format; notes: string[] }> {
  const texts: unknown[] = [];
  return call({ read: { source: source(session, texts, afterCompaction), ...options } }, texts);
}

/** Each provider rule that `request` breaks. */
export function check(
  request: Request,
  options: { format?: Format; model?: string } = {},
): Promise<{ place: string; rule: string }[]> {
  return call({ check: options }, [request]);
}

/** The definition of the tool whose calls `Window.answerRecall` answers. */
export function recallTool(format: Format): Record<string, unknown> {
  return JSON.parse(attempt(() => plain.callSync(toNative({ recallTool: { format } }), [])));
}

/** A flat row for each segment. Their `tokens` add up to `totalTokens`. */
export function ledgerRows({ model, segments }: Ledger): Row[] {
  return Object.entries(segments).map(([segment, tokens]) => ({ model, segment, tokens }));
}

/** A search index over tool definitions: a list, an MCP `tools/list` reply or a request. */
export class Catalog {
  readonly #index: Tools;

  constructor(tools: Request) {
    this.#index = attempt(() => new addon.Tools(json(tools)));
  }

  /** The names of the best matches for words, a name, `select:a,b`, a glob or `/regex/`. */
  search(query: string, limit = 5): string[] {
    return this.#index.search(query, limit);
  }
}
