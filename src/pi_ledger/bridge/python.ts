/** Which Python runs the engine. */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const bridgeFolder = dirname(fileURLToPath(import.meta.url));

export function engineCommand(): string[] {
  const installed = join(bridgeFolder, "engine.json");
  const python: string | undefined =
    process.env.PI_LEDGER_PYTHON ||
    (existsSync(installed) ? JSON.parse(readFileSync(installed, "utf8")).python : undefined);
  // -P keeps modules in the user's project from shadowing the engine's.
  if (python) return [python, "-P", "-m", "pi_ledger.engine"];
  return [process.platform === "win32" ? "python" : "python3", join(bridgeFolder, "launch.py")];
}
