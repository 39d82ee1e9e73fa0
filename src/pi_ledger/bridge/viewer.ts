/** The /system-context overlay: tabs over texts that the engine formatted. */
import { copyToClipboard, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type KeyId, matchesKey, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

export type View = { title: string; note: string; text: string; copy: string };

const KEYS = "Tab/←→ view · ↑↓/jk scroll · PgUp/PgDn · Home/End · c copy · Esc/q close";
const LONG_LINE = 2000; // wrapping at words is slow on lines as long as an image's

function wrap(text: string, width: number): string[] {
  return text.split("\n").flatMap((line) => {
    if (line.length * 2 <= width) return [line];
    return line.length > LONG_LINE
      ? (line.match(new RegExp(`.{1,${width}}`, "gu")) ?? [])
      : wrapTextWithAnsi(line, width);
  });
}

export function openViewer(ctx: ExtensionContext, views: View[], first: number): Promise<void> {
  return ctx.ui.custom<void>(
    (tui, theme, _keybindings, done) => {
      const tops = views.map(() => 0);
      const wrapped = new Map<string, string[]>();
      let active = first;
      let page = 1;
      let flash = "";

      const copy = async () => {
        flash = await copyToClipboard(views[active].copy).then(
          () => "Copied",
          () => "No clipboard",
        );
        tui.requestRender();
      };
      const actions: [KeyId[], () => unknown][] = [
        [["escape", "q"], () => done()],
        [["tab", "left", "right"], () => (active = (active + 1) % views.length)],
        [["up", "k"], () => tops[active]--],
        [["down", "j"], () => tops[active]++],
        [["pageUp"], () => (tops[active] -= page)],
        [["pageDown"], () => (tops[active] += page)],
        [["home"], () => (tops[active] = 0)],
        [["end"], () => (tops[active] = Number.MAX_SAFE_INTEGER)],
        [["c"], copy],
      ];

      return {
        invalidate: () => wrapped.clear(),
        handleInput(data: string) {
          flash = "";
          actions.find(([keys]) => keys.some((key) => matchesKey(data, key)))?.[1]();
          tui.requestRender();
        },
        render(width: number) {
          const inner = Math.max(width - 4, 10);
          const key = `${active} ${inner}`;
          const lines = wrapped.get(key) ?? wrap(views[active].text, inner);
          wrapped.set(key, lines);
          const note = wrap(views[active].note, inner).map((line) => theme.fg("dim", line));
          page = Math.max(tui.terminal.rows - 8 - note.length, 3);
          const top = (tops[active] = Math.max(0, Math.min(tops[active], lines.length - page)));
          const tabs = views.map(({ title }, index) =>
            index === active ? theme.bold(theme.fg("accent", `[${title}]`)) : theme.fg("muted", ` ${title} `),
          );
          const place = `${top + 1}–${Math.min(top + page, lines.length)} of ${lines.length}`;
          const border = (text: string) => theme.fg("border", text);
          const rule = (left: string, right: string) => border(left + "─".repeat(inner + 2) + right);
          const row = (text = "") => `${border("│")} ${truncateToWidth(text, inner, "…", true)} ${border("│")}`;
          return [
            rule("╭", "╮"),
            row(tabs.join(" ")),
            ...note.map((line) => row(line)),
            rule("├", "┤"),
            ...Array.from({ length: page }, (_, index) => row(lines[top + index])),
            rule("├", "┤"),
            row(theme.fg("dim", `${flash || place} · ${KEYS}`)),
            rule("╰", "╯"),
          ];
        },
      };
    },
    { overlay: true, overlayOptions: { width: "100%", anchor: "center" } },
  );
}
