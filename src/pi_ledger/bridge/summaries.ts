/** Compaction summaries, by Pi's own summariser: on the cheap model if that works, else as Pi would do it. */
import type { Usage } from "@earendil-works/pi-ai";
import { type ExtensionContext, findCutPoint, generateSummaryWithUsage } from "@earendil-works/pi-coding-agent";
import type { Message, View } from "./view.ts";

const KEPT_BY_PI = 20_000;
const DEADLINE_MS = 300_000;

export type Compaction = { firstKeptEntryId: string; index: string; cheapModel?: [string, string] | null };
export type Summary = { summary: string; firstKeptEntryId: string; usage: Usage };
type Model = ExtensionContext["model"];

async function summarise(
  ctx: ExtensionContext,
  model: Model,
  order: Compaction,
  view: View | undefined,
  signal?: AbortSignal,
  focus?: string,
): Promise<Summary | undefined> {
  const { entries } = ctx.sessionManager.buildSessionProjection();
  const cut = entries.findIndex(({ sourceEntry }) => sourceEntry.id === order.firstKeptEntryId);
  if (!model || cut < 0) return undefined;
  const before: Message[] = entries.slice(0, cut).flatMap((entry) => entry.messages);
  const earlier = before.find((message) => message.role === "compactionSummary")?.summary;
  const messages = before.filter(({ role }) => role !== "system" && role !== "compactionSummary");
  const stop = AbortSignal.any([AbortSignal.timeout(DEADLINE_MS), ...(signal ? [signal] : [])]);
  try {
    const stream = ctx.modelRegistry.streamSimple.bind(ctx.modelRegistry);
    const { text, usage } = await generateSummaryWithUsage(
      view?.apply(messages) ?? messages,
      model,
      undefined,
      undefined,
      undefined,
      stop,
      focus,
      earlier,
      undefined,
      stream,
    );
    return text.trim() && !stop.aborted
      ? { summary: text + order.index, firstKeptEntryId: order.firstKeptEntryId, usage }
      : undefined;
  } catch {
    return undefined;
  }
}

export function cheapSummary(
  ctx: ExtensionContext,
  order: Compaction,
  view: View,
  signal?: AbortSignal,
  focus?: string,
) {
  return summarise(
    ctx,
    order.cheapModel ? ctx.modelRegistry.find(...order.cheapModel) : undefined,
    order,
    view,
    signal,
    focus,
  );
}

/** `ctx.compact()` would abort the run, so in mid-run Pi's summariser is called directly. */
export function ownSummary(ctx: ExtensionContext, order: Compaction) {
  return summarise(ctx, ctx.model, order, undefined, ctx.signal);
}

/** Where Pi would cut, for when no engine can be asked. */
export function ownCut(ctx: ExtensionContext): Compaction {
  const entries = ctx.sessionManager.buildContextEntries();
  return {
    firstKeptEntryId: entries[findCutPoint(entries, 0, entries.length, KEPT_BY_PI).firstKeptEntryIndex].id,
    index: "",
  };
}
