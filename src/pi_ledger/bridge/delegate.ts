/** One exploration task, run by a separate Pi with a cheap model and read-only tools. */
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { onLines } from "./engine.ts";
import { bridgeFolder } from "./python.ts";

export const DELEGATE_TOOL = "cost_delegate";
export const WORKER_VARIABLE = "PI_LEDGER_WORKER";
const KILL_AFTER_MS = 3000;
const MAX_ANSWER = 16_000;
const BRIEF =
  "Explore, without changing anything. As you go, say what you have found. End with a short, complete answer.\n\nTask: ";

export type Worker = { provider: string; model: string; maxTokens: number; maxCost: number; maxSeconds: number };

function total(replies: AssistantMessage[]): Usage {
  const parts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const sum = { ...parts, totalTokens: 0, cost: { ...parts, total: 0 } };
  for (const { usage } of replies) {
    for (const part of Object.keys(parts) as (keyof typeof parts)[]) {
      sum[part] += usage[part];
      sum.totalTokens += usage[part];
      sum.cost[part] += usage.cost[part];
    }
    sum.cost.total += usage.cost.total;
  }
  return sum;
}

function limitReached(replies: AssistantMessage[], worker: Worker): string | undefined {
  const { totalTokens, cost } = total(replies);
  return totalTokens >= worker.maxTokens
    ? "the token limit"
    : cost.total >= worker.maxCost
      ? "the cost limit"
      : undefined;
}

/** In the worker. It stops itself, since a signal from outside could come after its next request had gone out. */
export function keepWithinBudget(pi: ExtensionAPI): void {
  const worker: Worker = JSON.parse(process.env[WORKER_VARIABLE] ?? "");
  const replies: AssistantMessage[] = [];
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role !== "assistant") return;
    replies.push(message);
    if (message.stopReason === "toolUse" && limitReached(replies, worker)) ctx.abort();
  });
}

function explore(task: string, worker: Worker, cwd: string, signal?: AbortSignal) {
  const script = existsSync(process.argv[1] ?? "") && !process.argv[1].startsWith("/$bunfs") ? [process.argv[1]] : [];
  const options = [
    "--mode",
    "json",
    "-p",
    "--no-session",
    "--no-skills",
    "--thinking",
    "off",
    "--tools",
    "read,grep,find,ls",
  ];
  const args = [
    ...script,
    ...options,
    "-e",
    join(bridgeFolder, "index.ts"),
    "--provider",
    worker.provider,
    "--model",
    worker.model,
  ];
  const env = { ...process.env, [WORKER_VARIABLE]: JSON.stringify(worker) };
  const child = spawn(process.execPath, args, { cwd, env, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
  const replies: AssistantMessage[] = [];
  let stoppedBy: string | undefined;
  const stop = (reason: string) => {
    stoppedBy ??= reason;
    child.kill();
    setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS).unref();
  };
  const timer = setTimeout(stop, worker.maxSeconds * 1000, "the time limit");
  const aborted = () => stop("an abort");
  signal?.addEventListener("abort", aborted);
  child.stdin.on("error", () => {}).end(BRIEF + task);
  onLines(child.stdout, ({ type, message }) => {
    if (type === "message_end" && message.role === "assistant") replies.push(message);
  });
  return new Promise<{ replies: AssistantMessage[]; stoppedBy?: string }>((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", aborted);
      const last = replies.at(-1);
      const failure = `an error (${last?.errorMessage ?? "no answer"})`;
      resolve({
        replies,
        stoppedBy: last?.stopReason === "stop" ? undefined : (stoppedBy ?? limitReached(replies, worker) ?? failure),
      });
    };
    child.on("error", finish).on("close", finish);
  });
}

export function delegateTool(currentWorker: () => Worker | undefined): ToolDefinition<any> {
  return {
    name: DELEGATE_TOOL,
    label: "Delegate",
    description: "Have a cheap read-only agent explore.",
    parameters: { type: "object", properties: { task: { type: "string" } }, required: ["task"] },
    async execute(_id, input, signal, _onUpdate, ctx) {
      const { task } = input as { task: string };
      const worker = currentWorker();
      if (!worker) throw new Error("No cheap model is available.");
      const { replies, stoppedBy } = await explore(task, worker, ctx.cwd, signal);
      const said = (stoppedBy ? replies : replies.slice(-1))
        .flatMap((reply) => reply.content.flatMap((block) => (block.type === "text" ? [block.text] : [])))
        .join("\n");
      const answer =
        said.length > MAX_ANSWER ? `${said.slice(0, MAX_ANSWER)}\n[cut at ${MAX_ANSWER} characters]` : said;
      const usage = total(replies);
      const result = {
        agent: "explorer",
        task,
        model: worker.model,
        usage,
        messages: replies,
        stopReason: stoppedBy ? "aborted" : "stop",
      };
      const text = stoppedBy ? `[partial: stopped by ${stoppedBy}]\n${answer}` : answer;
      return { content: [{ type: "text", text }], details: { results: [result] }, usage };
    },
  };
}
