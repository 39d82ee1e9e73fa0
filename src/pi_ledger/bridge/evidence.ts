/** /proofline, and the one wait that sealing needs. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Bridge } from "./bridge.ts";
import { addCommand } from "./commands.ts";

const GIT_DEADLINE_MS = 3000;

/** What a replay needs to build the same requests. Of the address only the origin, and only of a remote one. */
export function modelForReplay(model: ExtensionContext["model"]): object | undefined {
  if (!model) return undefined;
  const { provider, id, name, api, reasoning, input, contextWindow, maxTokens, compat, thinkingLevelMap } = model;
  const origin = model.baseUrl?.startsWith("https://") ? URL.parse(model.baseUrl)?.origin : undefined;
  return { provider, id, name, api, reasoning, input, contextWindow, maxTokens, compat, thinkingLevelMap, origin };
}

export function seal(bridge: Bridge): void {
  addCommand(bridge, "proofline", "Seal each run as a verifiable bundle", ["on", "off", "status"]);
  let firstCall = false;
  bridge.on("agent_start", () => void (firstCall = true));
  // A bundle states the repository as the run found it, so the engine must have looked before a tool changes it.
  bridge.on("tool_call", (_, link) => {
    if (!firstCall || !link.sealing) return undefined;
    firstCall = false;
    return link.callUnlessStalled({ t: "ping" }, GIT_DEADLINE_MS).then(() => undefined);
  });
}
