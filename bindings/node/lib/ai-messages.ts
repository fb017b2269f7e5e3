/**
 * Describes the AI SDK's messages, and builds them again from edits.
 * `bindings/shared/src/bridge` describes parts and edits.
 */

import type { ModelMessage } from "ai";

/** A part of a message or of a tool's output, in version 6 or 7. */
interface Own {
  type: string;
  [field: string]: unknown;
}

type Piece =
  | number
  | { kind: "text"; source: number | null; text: string }
  | { kind: "call"; id: string; name: string; value: unknown }
  | {
      kind: "result";
      source: number | null;
      id: string;
      name: string;
      error: boolean;
      parts: (number | string)[];
    };

export type Edit = number | { source: number | null; assistant: boolean; parts: Piece[] };

const SEALED = ["signature", "redactedData", "reasoningEncryptedContent", "thoughtSignature"];

function partsOf({ content }: ModelMessage): Own[] {
  return typeof content === "string"
    ? [{ type: "text", text: content }]
    : (content as unknown as Own[]);
}

/** A field that any provider has put on `part`. */
function provided(part: Own, ...names: string[]): unknown {
  const providers = Object.values((part.providerOptions ?? {}) as Record<string, Own>);
  return providers.flatMap((fields) => names.map((name) => fields[name])).find(Boolean);
}

function media(mime: unknown, held: unknown): object {
  if (held instanceof ArrayBuffer) return media(mime, new Uint8Array(held));
  if (held instanceof Uint8Array) {
    const data = Buffer.from(held.buffer, held.byteOffset, held.length).toString("base64");
    return { kind: "media", mime, data };
  }
  if (held instanceof URL) return media(mime, held.href);
  if (typeof held === "string") {
    const inline = /^data:([^;,]*)[^,]*;base64,/.exec(held);
    if (inline) return { kind: "media", mime: inline[1], data: held.slice(inline[0].length) };
    return { kind: "media", mime, [held.includes(":") ? "url" : "data"]: held };
  }
  const { data, url, text } = (held ?? {}) as Own;
  if (typeof text === "string") return { kind: "text", text };
  return (data ?? url)
    ? media(mime, data ?? url)
    : { kind: "media", mime, url: JSON.stringify(held) };
}

/** What a tool's output holds. */
function leaves(part: Own): Own[] {
  const { type, value, reason } = part.output as Own;
  if (type === "content") return value as Own[];
  const text = type.endsWith("json") ? JSON.stringify(value) : (value ?? reason ?? "Denied.");
  return [{ type: "text", text }];
}

function describePart(part: Own, role: string): object {
  const id = part.toolCallId;
  switch (part.type) {
    case "text":
      if (provided(part, "type") === "compaction") return { kind: "compaction", text: part.text };
      return { kind: role === "system" ? "system" : "text", text: part.text };
    case "reasoning":
      return { kind: "thinking", text: part.text, signature: provided(part, ...SEALED) };
    case "tool-call":
      if (part.providerExecuted) return { kind: "other", id, value: part.input };
      return { kind: "call", id, name: part.toolName, value: part.input };
    case "tool-result": {
      if (role === "assistant") return { kind: "other", id, value: part.output };
      const parts = leaves(part).map((leaf) => describePart(leaf, role));
      return {
        kind: "result",
        id,
        error: /^(error|execution)-/.test((part.output as Own).type),
        parts,
      };
    }
    case "custom":
      // Nearly all are a provider's bookkeeping, which may even stand ahead of thinking.
      return { kind: String(part.kind).endsWith("compaction") ? "compaction" : "silent" };
    case "tool-approval-request":
    case "tool-approval-response":
      return { kind: "silent" };
  }
  if (!/image|file|media/.test(part.type)) return { kind: "other", value: part };
  const mime = part.mediaType ?? (part.type.startsWith("image") ? "image" : undefined);
  return media(
    mime,
    part.image ?? part.data ?? part.url ?? { id: part.fileId ?? part.providerReference },
  );
}

export function describe(message: ModelMessage): object {
  const parts = partsOf(message).map((part) => describePart(part, message.role));
  return { assistant: message.role === "assistant", parts };
}

function buildPart(piece: Piece, own: Own[]): Own {
  if (typeof piece === "number") return own[piece];
  if (piece.kind === "call") {
    return { type: "tool-call", toolCallId: piece.id, toolName: piece.name, input: piece.value };
  }
  const source = piece.source === null ? undefined : own[piece.source];
  if (piece.kind === "text") {
    return { ...(source?.type === "text" && source), type: "text", text: piece.text };
  }
  const before = source?.output as Own | undefined;
  const held = source ? leaves(source) : [];
  const value = piece.parts.map((it) =>
    typeof it === "number" ? held[it] : { type: "text", text: it },
  );
  const output =
    before?.type === "content"
      ? { ...before, value }
      : {
          ...before,
          type: piece.error ? "error-text" : "text",
          value: value.map((it) => it.text).join("\n"),
        };
  return { toolCallId: piece.id, toolName: piece.name, ...source, type: "tool-result", output };
}

/** The messages for one edit to `originals`. */
export function build(edit: Edit, originals: ModelMessage[]): ModelMessage[] {
  if (typeof edit === "number") return [originals[edit]];
  const source = edit.source === null ? undefined : originals[edit.source];
  const parts = edit.parts.map((piece) => buildPart(piece, source ? partsOf(source) : []));
  if (source) {
    const isText = typeof source.content === "string";
    return [
      {
        ...source,
        content: isText ? parts.map((it) => it.text).join("\n") : parts,
      } as ModelMessage,
    ];
  }
  const messages = [
    { role: "tool", content: parts.filter((part) => part.type === "tool-result") },
    {
      role: edit.assistant ? "assistant" : "user",
      content: parts.filter((part) => part.type !== "tool-result"),
    },
  ];
  return messages.filter((message) => message.content.length > 0) as unknown as ModelMessage[];
}
