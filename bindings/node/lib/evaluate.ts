/** Scores compactors, a JavaScript function among them, without a model. */

import { call, host, json, parse, plain, source } from "./native.js";
import type { Request, Row, Session } from "./types.js";
import { Window } from "./window.js";

/** Returns the request, or its messages, within `budget`. Several replays may call it in turns. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- its shape is the footing's
export type Compact = (request: any, budget: number) => Request | PromiseLike<Request>;

export interface EvaluateOptions {
  /** Needles need none. */
  sessions?: Session[];
  /** Functions and windows by their names. */
  compactors?: Record<string, Compact | Window>;
  /** By default `ctxfold`, unless there are `compactors`. */
  builtIn?: ("ctxfold" | "none" | "sliding" | "clearing")[];
  /** 32,000 by default. */
  budget?: number;
  footing?: "chat" | "native";
  model?: string;
  seed?: number;
}

export interface Evaluation {
  /** A summary for each compactor: means, and the ends of their 95% intervals. */
  results: Row[];
  /** A row for each compactor and cut, session or needle. */
  rows: Row[];
  /** The sessions that were too short to score. */
  tooShort: string[];
}

/** Scores compactors on the same sessions, as `ctxfold eval` does. One that throws has `failed`. */
export async function evaluate(
  measure: "later-use" | "cost" | "needles",
  { sessions = [], compactors, builtIn, budget = 32_000, ...options }: EvaluateOptions = {},
): Promise<Evaluation> {
  const texts: unknown[] = [];
  const sources = sessions.map((session) => source(session, texts));
  const entrants = [
    ...(builtIn ?? (compactors ? [] : ["ctxfold"])).map((name) => ({ builtIn: name })),
    ...Object.entries(compactors ?? {}).map(([name, it]) =>
      it instanceof Window ? { window: { name, options: it.options } } : { function: name },
    ),
  ];
  const compact = host(async (asked: Record<"name" | "request" | "list", string>) => {
    const request = parse(asked.request);
    const result = await (compactors?.[asked.name] as Compact)(request, budget);
    const isList = Array.isArray(result) && !Array.isArray(request);
    return json(isList ? { ...request, [asked.list]: result } : result);
  });
  const evaluate = { ...options, measure, budget, sessions: sources, compactors: entrants };
  const {
    results,
    rows,
    tooShort = [],
  } = await call<Evaluation>({ evaluate }, texts, plain, compact);
  return { results, rows, tooShort };
}
