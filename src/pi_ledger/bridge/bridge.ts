/** What the parts of the bridge share: Pi, the current session's link, and handlers that cannot hurt Pi. */
import type { ExtensionAPI, ExtensionContext, ExtensionEvent } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

type EventNamed<Name> = Extract<ExtensionEvent, { type: Name }>;

export class Bridge {
  link: Link | undefined;

  constructor(readonly pi: ExtensionAPI) {}

  /** A fault in a handler costs a mark in the journal. In Pi it could block a tool or end the run. */
  on<Name extends ExtensionEvent["type"]>(
    name: Name,
    handler: (event: EventNamed<Name>, link: Link, ctx: ExtensionContext) => unknown,
  ): void {
    const guarded = (event: EventNamed<Name>, ctx: ExtensionContext) => {
      const { link } = this;
      if (!link) return undefined;
      const started = performance.now();
      const failed = () => void link.send({ t: "gap", reason: `the bridge failed in ${name}` });
      try {
        const result = handler(event, link, ctx);
        return result instanceof Promise ? result.catch(failed) : result;
      } catch {
        return failed();
      } finally {
        link.handlerMs += performance.now() - started;
      }
    };
    (this.pi.on as unknown as (name: string, handler: typeof guarded) => void)(name, guarded);
  }

  /** A name that is taken, as by an older tool, would stop Pi from starting. */
  addTool(tool: Parameters<ExtensionAPI["registerTool"]>[0]): void {
    if (!this.pi.getAllTools().some(({ name }) => name === tool.name)) this.pi.registerTool(tool);
  }
}
