/** Plain data: options and results. */

export type Format = "anthropic" | "openai-chat" | "openai-responses" | "gemini";

/** A provider's request or a list of messages, or the JSON text of either. */
export type Request = object | string;

/** A request, the text of a recorded session, or the path of a file that holds either. */
export type Session = Request | URL;

/** Chooses a counter. With neither, it is o200k_base. */
export interface Counting {
  model?: string;
  /** A tokenizer's name, or the path of a tokenizer.json. */
  tokenizer?: string;
}

/** One request to the model that writes summaries. */
export interface Prompt {
  /** The instructions and the material, to send as one user's message. */
  text: string;
  /** The output limit to send with it. */
  maxTokens: number;
  /** Aborts once the reply is no longer waited for. */
  signal: AbortSignal;
}

/** Bounds on the tokens that a fold spends on a segment. */
export interface Limit {
  floor?: number;
  cap?: number;
  priority?: number;
}

/** The fold that a fitted request holds. */
export interface FoldInfo {
  /** Names the originals. With `.N` it names the one that the record labels `#N`. */
  handle: string;
  /** How many folds the history has needed, this one included. */
  number: number;
  /** How many messages the record stands for. */
  replaced: number;
  /** How many texts were cut in the messages that stay. */
  cut: number;
  /** Whether it came after the model's last reply, so that the prefix has changed. */
  isNew: boolean;
}

/** Where a request's tokens go. */
export interface Ledger {
  model: string;
  counter: string;
  /** Whether the count of text is an estimate. Framing and media always are. */
  estimated: boolean;
  /** The sum of `segments`. */
  totalTokens: number;
  /** The total with its margins, which is what a budget is held against. */
  upperBound: number;
  reservedOutput: number;
  segments: Record<string, number>;
  /** By MCP server, then by tool. Other tools stand under `host`. */
  toolDefinitions: Record<string, Record<string, number>>;
  toolResults: Record<string, number>;
  largest: { place: string; segment: string; tool?: string; tokens: number; preview?: string }[];
  /** Files that were read more than once. */
  rereads: { path: string; reads: number; tokens: number }[];
  /** The field that points at history held by the server, which is not in these counts. */
  serverHeld?: string;
}

/** The ledger of a request or a recorded session, with what its provider billed. */
export interface Report extends Ledger {
  source: string;
  format: Format;
  /** The folder that a session worked in. */
  project: string | null;
  messages: number;
  billed: Record<"calls" | "inputTokens" | "cachedTokens" | "outputTokens" | "dollars", number>;
  notes: string[];
}

/** The result of a model's call of the recall tool. */
export interface Answer {
  text: string;
  isError: boolean;
}

/** A flat record, whose counts add up across machines. */
export type Row = Record<string, unknown>;
