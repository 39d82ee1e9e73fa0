/** Asks the engine before each request whether to slim or compact, and carries out its answer. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionContext, getAgentDir, type TurnEndEvent } from "@earendil-works/pi-coding-agent";
import type { Bridge } from "./bridge.ts";
import { addCommand, type Outcome, runCommand, toolResult } from "./commands.ts";
import { DELEGATE_TOOL, delegateTool, type Worker } from "./delegate.ts";
import { type Link, sessionFolder, show } from "./link.ts";
import { cheapSummary, type Compaction, ownCut, ownSummary } from "./summaries.ts";
import { PLAN_ENTRY, type Plan, View } from "./view.ts";

const RESTORE_TOOL = "cost_restore";
const DEADLINE_MS = 3000;
const RETRY_COMPACTION_AFTER = 5; // turns, once a summary has failed

type Decision = { historyLimit?: number; plan?: Plan; compaction?: Compaction; worker?: Worker };

export function save(bridge: Bridge): void {
  const { pi } = bridge;
  let view = new View();
  let worker: Worker | undefined;
  let configured = false;
  let canRestore = true;
  let historyLimit: number | undefined;
  let refusedReply: string | undefined;
  let compactionRequested = false;
  let turnsUntilRetry = 0;
  let summariesFail = false; // then nothing may be hidden from Pi's own limits

  // With no settings file the mode is observe, and Pi need never wait to be told so.
  const active = (link: Link) => (link.saverMode ? link.saverMode !== "observe" : configured);

  function setTool(name: string, wanted: boolean): boolean {
    const others = pi.getActiveTools().filter((each) => each !== name);
    if (pi.getActiveTools().includes(name) !== wanted) pi.setActiveTools(wanted ? [...others, name] : others);
    return pi.getActiveTools().includes(name);
  }

  /** Declared only once there is something to restore, so that a short session pays nothing for it. */
  function offerRestore(): boolean {
    const text = { type: "string" };
    bridge.addTool({
      name: RESTORE_TOOL,
      label: "Restore",
      description: "Get back archived text by its cost-history ref: all of it, lines such as 40-80, or a search.",
      parameters: { type: "object", properties: { ref: text, lines: text, search: text } },
      execute: (_id, input) => toolResult(bridge, RESTORE_TOOL, input as object),
    });
    return (canRestore = setTool(RESTORE_TOOL, true));
  }

  function facts(model: NonNullable<ExtensionContext["model"]>) {
    const { provider, id, api, contextWindow, maxTokens, cost, compat } = model;
    const reserve = pi.getSettings().compaction?.reserveTokens;
    return {
      provider,
      id,
      api,
      contextWindow,
      maxTokens,
      cost,
      midConvoEffort: (compat as any)?.supportsMidConvoEffort,
      reserve,
    };
  }

  function situation(ctx: ExtensionContext, withModels: boolean) {
    const available = withModels
      ? ctx.modelRegistry
          .getAvailable()
          .map(({ provider, id, contextWindow, maxTokens, cost }) => ({ provider, id, contextWindow, maxTokens, cost }))
      : [];
    return { leaf: ctx.sessionManager.getLeafId(), model: ctx.model ? facts(ctx.model) : {}, available };
  }

  async function decide(
    link: Link,
    ctx: ExtensionContext,
    point: string,
    failed = false,
  ): Promise<Decision | undefined> {
    const hasRestore = pi.getActiveTools().includes(RESTORE_TOOL);
    const question = {
      t: "boundary",
      point,
      failed,
      hasRestore,
      maySlim: canRestore && !summariesFail,
      ...situation(ctx, point === "prompt"),
    };
    const decision = await link.callUnlessStalled<Decision>(question, DEADLINE_MS);
    historyLimit = decision?.historyLimit ?? historyLimit;
    const plan = decision?.plan;
    if (plan && (plan.lift || offerRestore())) {
      pi.appendEntry(PLAN_ENTRY, plan);
      view.add(plan);
    }
    return decision?.historyLimit ? decision : undefined;
  }

  function follow(ctx: ExtensionContext): void {
    const branch = ctx.sessionManager.getBranch();
    view = new View(branch);
    if (view.inForce || branch.some((entry) => entry.type === "compaction" && entry.summary.includes(RESTORE_TOOL)))
      offerRestore();
  }
  bridge.on("session_start", (_event, _link, ctx) => {
    configured = [getAgentDir(), sessionFolder(ctx)].some((folder) => existsSync(join(folder, "context-cost.json")));
    follow(ctx);
  });
  bridge.on("session_tree", (_event, _link, ctx) => follow(ctx));
  bridge.on("session_compact", () => {
    view.hiddenTokens = 0;
    summariesFail = false;
  });

  async function beforePrompt(link: Link, ctx: ExtensionContext): Promise<void> {
    const decision = await decide(link, ctx, "prompt");
    if (decision) worker = decision.worker;
    if (worker) bridge.addTool(delegateTool(() => worker));
    setTool(DELEGATE_TOOL, worker !== undefined);
  }
  bridge.on("before_agent_start", async (_event, link, ctx) => {
    if (active(link) || view.inForce) await beforePrompt(link, ctx);
    if (!active(link) && !view.inForce) for (const name of [RESTORE_TOOL, DELEGATE_TOOL]) setTool(name, false);
  });

  // Pi rebuilds the whole context for each `turn_end` handler, so there is none until it has work to do.
  let watchingTurns = false;
  bridge.on("message_end", (_event, link) => {
    if (watchingTurns || !(active(link) || view.inForce)) return;
    watchingTurns = true;
    bridge.on("turn_end", afterTurn);
  });

  function afterTurn(event: TurnEndEvent, link: Link, ctx: ExtensionContext) {
    if (event.outcome === "aborted" || !(active(link) || view.inForce)) return undefined;
    const failed = event.outcome === "error";
    return decide(link, ctx, event.toolResults.length ? "turn" : "end", failed).then(async (decision) => {
      if (failed && decision?.plan?.lift) refusedReply = event.messageEntryId;
      const limit = historyLimit ?? 0.8 * (ctx.model?.contextWindow ?? Infinity);
      const outgrowing = !decision && view.inForce && (ctx.getContextUsage()?.tokens ?? 0) + view.hiddenTokens > limit;
      const order = outgrowing ? ownCut(ctx) : decision?.compaction;
      if (!order || turnsUntilRetry-- > 0) return undefined;
      const summary = (await cheapSummary(ctx, order, view, ctx.signal)) ?? (await ownSummary(ctx, order));
      summariesFail = !summary && !ctx.signal?.aborted;
      turnsUntilRetry = summariesFail ? RETRY_COMPACTION_AFTER : 0;
      if (!summary) return summariesFail ? liftUncompacted(ctx) : undefined;
      if (order.index) offerRestore();
      view.hiddenTokens = 0;
      return { entries: [...event.entries, { type: "compaction", ...summary }] };
    });
  }

  /** With no summary to be had, Pi must see the history's true size, so that its own limits hold. */
  function liftUncompacted(ctx: ExtensionContext): undefined {
    const plan = { version: 1, reason: "no summary could be made", lift: true };
    if (!view.inForce) return;
    pi.appendEntry(PLAN_ENTRY, plan);
    view.add(plan);
    show(ctx, "pi-ledger: no summary could be made, so the full history is sent again.", "warning");
  }

  bridge.on("agent_before_settle", (event) => {
    const targetId = refusedReply;
    refusedReply = undefined;
    return (
      targetId && { entries: [...event.entries, { type: "context_edit", targetId, replacement: null }], continue: true }
    );
  });

  bridge.on("session_before_compact", async ({ preparation, signal, customInstructions }, link, ctx) => {
    const wanted = active(link) || compactionRequested;
    compactionRequested = false;
    if (!wanted) return undefined;
    const question = { t: "summarise", firstKept: preparation.firstKeptEntryId, ...situation(ctx, true) };
    const order = await link.callUnlessStalled<Compaction>(question, DEADLINE_MS);
    if (order && !active(link)) order.index = "";
    const summary = order && (await cheapSummary(ctx, order, view, signal, customInstructions));
    if (summary && order.index) offerRestore();
    return summary ? { compaction: { ...summary, tokensBefore: preparation.tokensBefore } } : undefined;
  });

  // These need no engine: a stored plan holds whatever becomes of it.
  bridge.on("context_with_system", ({ messages }) => (view.inForce ? { messages: view.apply(messages) } : undefined));
  bridge.on("before_provider_request", ({ payload }) => view.markFrontiers(payload));
  bridge.on("tool_call", ({ toolName, input }) => {
    const reason = `Blocked: this would write a pi-ledger stub in place of real text. Get the text with ${RESTORE_TOOL} first.`;
    return view.wouldWriteStub(toolName, input) ? { block: true, reason } : undefined;
  });

  const command = (name: string, description: string, choices: string[] = []) =>
    addCommand(bridge, name, description, choices, async (args, ctx) => {
      type Result = Outcome & { restored?: string; compact?: boolean };
      const outcome = await runCommand<Result>(bridge, ctx, name, args, situation(ctx, false));
      if (outcome?.restored)
        pi.sendMessage({ customType: "pi-ledger-restored", content: outcome.restored, display: false });
      if (!outcome?.compact) return;
      await ctx.waitForIdle();
      compactionRequested = true;
      const result = await new Promise<string>((done) =>
        ctx.compact({
          onComplete: () => done("Compacted."),
          onError: (error) => done(`Not compacted: ${error.message}`),
        }),
      );
      compactionRequested = false;
      show(ctx, result);
    });
  command("cost-status", "Spend, archives and net savings");
  command("cost-mode", "Choose how much context is slimmed", ["observe", "safe", "aggressive"]);
  command("cost-shake", "Slim old tool results before the next request", ["--all"]);
  command("cost-compact", "Compact the history with a cheap model");
  command("cost-restore", "Add archived text back to the context");
  command("cost-purge", "Delete this session's journal and pages");
}
