/** The front door. */

import { SettingsError } from "./errors.js";
import * as native from "./native.js";
import { attempt, call, fromNative, json, rethrow } from "./native.js";
import type * as data from "./types.js";
import { Workspace } from "./workspace.js";

export interface WindowOptions {
  /** Count for this model. By default each request's own. */
  model?: string;
  /** The most input tokens. By default what the model allows. */
  budget?: number;
  /** Tokens to set aside for the reply. By default the request's own limit. */
  reservedOutput?: number;
  /** The format of requests. By default it is recognised. */
  format?: data.Format;
  /** A tokenizer's name or a tokenizer.json, in place of the model's own. */
  tokenizer?: string;
  /** No fold drops a message that contains one of these texts. */
  pins?: string[];
  /** Texts for every request. Over their share, those of low priority are sliced first. */
  attachments?: { name: string; text: string; priority?: number }[];
  /** Bounds on what a fold spends, by segment, such as `file_reads`. */
  limits?: Record<string, data.Limit>;
  /** The folder whose instructions, memory and todo list each fold reads. */
  workspace?: string | URL | Workspace;
  /** Defer tool definitions behind a search tool; see `answerToolSearch`. */
  deferTools?: boolean | { threshold?: number; alwaysLoad?: string[]; portable?: boolean };
  /** An SQLite file or a postgres:// URL for originals. By default they are in memory. */
  archive?: string | URL;
  /** Keep the archive under this many bytes. */
  archiveCap?: number;
  /** Use a part of the archive that no other scope sees. */
  scope?: string;
  /** Adds a model's prose to each fold. If it fails, the fold is made without. */
  summarizer?: (prompt: data.Prompt) => string | PromiseLike<string>;
  /** The most tokens in one prompt with its reply; 32,000 by default. */
  summaryContext?: number;
  /** The most prompts that a history is split into; 4 by default. */
  summaryParts?: number;
  /** How many milliseconds a fold waits for them; 60,000 by default. */
  summaryTimeout?: number;
}

export interface RecallOptions {
  /** The whole history or a fitted one. Without it, a search covers the archive's whole scope. */
  request?: data.Request;
  handle?: string;
  query?: string;
  /** The first and the last line, counted from 1. */
  lines?: [number, number];
  budget?: number;
}

/** A request that fits its budget and is valid for its provider. */
export class Fitted<R> {
  /** What to send, in the form that was given. Untouched messages are the very same objects. */
  readonly body: R;
  declare readonly format: data.Format;
  declare readonly tokens: number;
  declare readonly originalTokens: number;
  declare readonly budget: number;
  declare readonly fold: data.FoldInfo | null;
  /** Repairs, a summary that failed, and originals that are gone. */
  declare readonly notes: string[];
  /** Headers to send with it. */
  declare readonly headers: Record<string, string>;
  readonly #outcome: native.Outcome;
  #ledger?: data.Ledger;

  /** @internal */
  constructor(outcome: native.Outcome, body: (change: string | null, list: string) => R) {
    const { list, ...summary } = fromNative<{ list: string }>(outcome.summary());
    Object.assign(this, summary);
    this.body = body(outcome.takeChange(), list);
    this.#outcome = outcome;
  }

  /** Where its tokens go. */
  get ledger(): data.Ledger {
    return (this.#ledger ??= fromNative<data.Ledger>(this.#outcome.ledger()));
  }

  /** Corrects later counts by the usage in the provider's `reply`, if it holds any. */
  observe(reply: unknown): boolean {
    return attempt(() => this.#outcome.observe(json(reply)));
  }

  /** Whether the provider's `error` is an overflow. If so, the next fit is smaller. */
  observeError(error: unknown): boolean {
    const text = error instanceof Error ? error.message : json(error);
    return attempt(() => this.#outcome.observeError(text));
  }
}

/** A request of fewer characters is fitted sooner than a thread could be started and heard from. */
const SMALL = 8192;
/** Results are freed only when the event loop turns, so one in this many small fits lets it. */
const BETWEEN_TURNS = 256;
let fits = 0;

/** What `fit` needs of a request, taken at once: the caller may go on adding to its messages. */
function snapshot<R>(request: R) {
  const copy = (value: unknown) => (Array.isArray(value) ? [...value] : value);
  const text = json(request);
  const isBare = Array.isArray(request);
  const fields = typeof request === "object" && !isBare ? Object.entries(request ?? {}) : [];
  const own = Object.fromEntries(fields.map(([key, value]) => [key, copy(value)]));
  const bare = copy(request);
  const body = (change: string | null, key: string): unknown => {
    if (typeof request === "string") return change ?? request;
    const patch = JSON.parse(change ?? "{}");
    const originals = (isBare ? bare : own[key]) as unknown[];
    if (Array.isArray(patch[key])) {
      patch[key] = patch[key].map((it: unknown) => (typeof it === "number" ? originals[it] : it));
    }
    return isBare ? (patch[key] ?? bare) : { ...own, ...patch };
  };
  const form: native.Form = typeof request === "string" ? "text" : "objects";
  return { text, form, body: body as (change: string | null, key: string) => R };
}

/**
 * Fits requests into a token budget.
 *
 * Keep one for as long as the agent runs: it remembers counts and folds. It serves any number of
 * conversations.
 */
export class Window {
  /** @internal */
  readonly engine: native.Engine;
  /** @internal */
  readonly options: object;
  readonly #summarizer?: native.Host;
  readonly #waits: boolean;

  constructor(options: WindowOptions = {}) {
    const { summarizer, summaryTimeout, workspace, deferTools, ...rest } = options;
    const folder =
      workspace instanceof Workspace ? workspace : workspace && new Workspace(workspace);
    this.options = {
      ...rest,
      workspace: folder ? folder.native : undefined,
      deferral: deferTools === true ? {} : deferTools || undefined,
      summaryTimeout: summaryTimeout && summaryTimeout / 1000,
    };
    this.engine = attempt(() => new native.addon.Engine(native.toNative(this.options)));
    this.#waits = Boolean(summarizer ?? workspace ?? options.archive);
    this.#summarizer =
      summarizer &&
      native.host(async (asked: { text: string; maxTokens: number; timeout: number }) => {
        const signal = AbortSignal.timeout(Math.min(Math.ceil(asked.timeout * 1000), 2 ** 31 - 1));
        const summary = await summarizer({ text: asked.text, maxTokens: asked.maxTokens, signal });
        if (typeof summary === "string") return summary;
        throw new TypeError(`the summarizer returned ${typeof summary}, not a string`);
      });
  }

  /** Fits `request`, off the event loop unless it is small. The request itself is not changed. */
  async fit<R extends data.Request>(request: R): Promise<Fitted<R>> {
    const { text, form, body } = snapshot(request);
    return new Fitted(await this.run(text, form), body);
  }

  /** As `fit`, on this thread. It cannot wait for a summarizer. */
  fitSync<R extends data.Request>(request: R): Fitted<R> {
    if (this.#summarizer) throw new SettingsError("a window with a summarizer needs `await fit`");
    const { text, form, body } = snapshot(request);
    return new Fitted(
      attempt(() => this.engine.fitSync(text, form)),
      body,
    );
  }

  /** @internal */
  async run(text: string, form: native.Form): Promise<native.Outcome> {
    const isQuick = text.length < SMALL && !this.#waits && ++fits % BETWEEN_TURNS > 0;
    if (isQuick) return attempt(() => this.engine.fitSync(text, form));
    return this.engine.fit(text, form, this.#summarizer).catch(rethrow);
  }

  /** Originals: the one behind `handle`, or the passages that best match `query`. */
  recall({ request, ...recall }: RecallOptions): Promise<string> {
    return call({ recall }, request === undefined ? [] : [request], this.engine);
  }

  /** Answers the model's call of `recallTool`, in its reply to `request`. */
  answerRecall(request: data.Request, input: unknown): Promise<data.Answer> {
    return call({ answerRecall: { bridged: false } }, [input, request], this.engine);
  }

  /**
   * The message that answers the model's call of `tool_search`. `request` is the one with all of
   * its tools. An `InputError` is worded for the model.
   */
  async answerToolSearch(request: data.Request, input: unknown, callId: string): Promise<object> {
    const operation = native.toNative({ answerToolSearch: { callId } });
    return JSON.parse(
      await this.engine.call(operation, [json(input), json(request)]).catch(rethrow),
    );
  }

  /** The ledger of `session`, unfitted. With `previews`, the largest items show their first words. */
  inspect(
    session: data.Session,
    { afterCompaction, ...options }: { previews?: boolean; afterCompaction?: boolean } = {},
  ): Promise<data.Report> {
    const texts: unknown[] = [];
    const source = native.source(session, texts, afterCompaction);
    return call({ inspect: { source, ...options } }, texts, this.engine);
  }
}
