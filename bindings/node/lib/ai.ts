/** For the Vercel AI SDK, version 6 or 7: `generateText(withFold(window, { model, ... }))`. */

import { asSchema, jsonSchema, tool } from "ai";
import type { LanguageModel, ModelMessage, SystemModelMessage, Tool } from "ai";

import { build, describe } from "./ai-messages.js";
import type { Edit } from "./ai-messages.js";
import { call, json } from "./native.js";
import { recallTool as definition } from "./parts.js";
import type { Answer } from "./types.js";
import { Fitted } from "./window.js";
import type { Window } from "./window.js";

type ByProvider = Record<string, Record<string, unknown> | undefined>;
type System = string | SystemModelMessage | SystemModelMessage[];

/** The settings of a call that bear on its size, none of which the SDK shows to `prepareStep`. */
export interface Around {
  system?: System;
  instructions?: System;
  tools?: Record<
    string,
    { description?: unknown; inputSchema?: unknown; providerOptions?: ByProvider }
  >;
  output?: { responseFormat?: unknown };
  activeTools?: readonly PropertyKey[];
  maxOutputTokens?: number;
  providerOptions?: ByProvider;
}

/** What is read of the argument of `prepareStep`. */
export interface Step {
  model: LanguageModel;
  messages: ModelMessage[];
  steps: { usage: { inputTokens?: number } }[];
  instructions?: System;
}

/** By the first message that a fold built: the history, and what was sent for it. */
const folds = new WeakMap<ModelMessage, { whole: ModelMessage[]; sent: ModelMessage[] }>();

/** Version 7 goes on from the messages that a step returned. This gives back what they stand for. */
function unfolded(messages: ModelMessage[]): ModelMessage[] {
  const fold = messages.map((message) => folds.get(message)).find(Boolean);
  const extends_ = fold?.sent.every((message, at) => message === messages[at]);
  return fold && extends_ ? [...fold.whole, ...messages.slice(fold.sent.length)] : [...messages];
}

async function definitions({ tools = {}, activeTools, output }: Around): Promise<object[]> {
  const defined = [];
  for (const [name, { description, inputSchema, providerOptions = {} }] of Object.entries(tools)) {
    // What a provider's search loads of the deferred tools shows in the usage that it reports.
    const isDeferred = Object.values(providerOptions).some((options) => options?.deferLoading);
    if (isDeferred || activeTools?.includes(name) === false) continue;
    defined.push({
      name,
      description: typeof description === "string" ? description : "",
      input_schema: await asSchema(inputSchema as Tool["inputSchema"]).jsonSchema,
    });
  }
  // The schema of a structured reply costs about as much as a tool.
  const schema = ((await output?.responseFormat) as { schema?: object } | undefined)?.schema;
  return schema ? [...defined, { name: "output", input_schema: schema }] : defined;
}

/** The last request of each run, which its array of steps stands for. */
const runs = new WeakMap<object, Fitted<unknown>>();

/** A `prepareStep` that fits each step into `window`. Only what is sent is folded. */
export function prepareStep(window: Window, around: Around = {}) {
  return async (step: Step): Promise<{ messages: ModelMessage[] }> => {
    runs.get(step.steps)?.observe({ input_tokens: step.steps.at(-1)?.usage.inputTokens });
    const whole = unfolded(step.messages);
    const system = [around.instructions ?? around.system ?? step.instructions ?? []].flat();
    const thinking = around.providerOptions?.anthropic?.thinking as { type?: string } | undefined;
    const request = json({
      model: typeof step.model === "string" ? step.model : step.model.modelId,
      system: system.map((it) => (typeof it === "string" ? it : it.content)),
      tools: await definitions(around),
      max_tokens: around.maxOutputTokens,
      thinking: thinking?.type === "enabled",
      messages: whole.map(describe),
    });
    const fitted = new Fitted(await window.run(request, "bridged"), (edits) =>
      (JSON.parse(edits ?? "[]") as Edit[]).flatMap((edit) => build(edit, whole)),
    );
    runs.set(step.steps, fitted);
    const own = new Set(whole);
    const built = fitted.body.find((message) => !own.has(message));
    if (built) folds.set(built, { whole, sent: [...fitted.body] });
    return { messages: fitted.body };
  };
}

/** The tool with which the model gets back what was folded. Give it the name `recall`. */
export function recallTool(window: Window, model?: LanguageModel): Tool<object, string> {
  const { description, input_schema } = definition("anthropic");
  return tool({
    description: description as string,
    inputSchema: jsonSchema<object>(input_schema as object),
    async execute(input, { messages }) {
      const name = typeof model === "string" ? model : model?.modelId;
      const request = {
        model: name,
        system: [],
        tools: [],
        messages: unfolded(messages).map(describe),
      };
      const answer = await call<Answer>(
        { answerRecall: { bridged: true } },
        [input, request],
        window.engine,
      );
      if (answer.isError) throw new Error(answer.text);
      return answer.text;
    },
  });
}

/**
 * `settings` for `generateText`, `streamText` or a `ToolLoopAgent`, with each step fitted into
 * `window` and a `recall` tool. A `prepareStep` among them runs first.
 */
export function withFold<const S extends Around & { model: LanguageModel }>(
  window: Window,
  settings: S,
): S {
  const given: Around = settings;
  const tools = {
    ...given.tools,
    recall: given.tools?.recall ?? recallTool(window, settings.model),
  };
  const withRecall = (names?: readonly PropertyKey[]) =>
    names && [...new Set([...names, "recall"])];
  const own = (
    settings as { prepareStep?: (step: Step) => Promise<(Around & Partial<Step>) | undefined> }
  ).prepareStep;
  const prepare = async (step: Step) => {
    const changes = Object.entries((await own?.(step)) ?? {}).filter(([, it]) => it !== undefined);
    const changed: Around & Partial<Step> = Object.fromEntries(changes);
    const activeTools = withRecall(changed.activeTools ?? settings.activeTools);
    const instructions = changed.instructions ?? changed.system ?? step.instructions;
    const providerOptions = { ...settings.providerOptions, ...changed.providerOptions };
    const around: Around = {
      ...given,
      ...changed,
      ...(instructions && { instructions }),
      tools,
      activeTools,
      providerOptions,
    };
    return {
      ...changed,
      activeTools,
      ...(await prepareStep(window, around)({ ...step, ...changed })),
    };
  };
  return {
    ...settings,
    tools,
    activeTools: withRecall(settings.activeTools),
    prepareStep: prepare,
  };
}
