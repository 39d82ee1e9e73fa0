/* The sortable, searchable list of sessions. */
const PAGE = 100;
const rows = JSON.parse(byId("rows").textContent);
const headers = [...byId("sessions").tHead.querySelectorAll("th:has(button)")];
let shown = PAGE;

function rowOf({ cells, numbers, id, pages }) {
  const links = Object.entries(pages).map(([name, href]) => withProps(el("a", "", name), { href }));
  const cellOf = (text, at) =>
    withProps(el("td", at in numbers ? "n" : at ? "clip" : "mono clip", el("bdi", "", text)), {
      title: at ? text : id,
    });
  const none = withProps(el("span", "soft", "–"), { title: `pi-ledger trace ${cells[0]}` });
  return el("tr", "", ...cells.map(cellOf), el("td", "clip", ...(links.length ? links : [none])));
}

function draw() {
  const words = byId("search").value.trim().toLowerCase();
  const found = rows.filter((row) => (row.text ??= [row.id, ...row.cells].join("\n").toLowerCase()).includes(words));
  byId("sessions").tBodies[0].replaceChildren(...found.slice(0, shown).map(rowOf));
  byId("found").textContent = words ? `${found.length} found` : "";
  byId("more").hidden = found.length <= shown;
}

headers.forEach((header, at) => {
  header.onclick = () => {
    const sign = header.ariaSort === "descending" ? 1 : -1;
    const keyOf = (row) => row.numbers[at] ?? row.cells[at].toLowerCase();
    rows.sort((a, b) => sign * ((keyOf(a) > keyOf(b)) - (keyOf(a) < keyOf(b))));
    for (const each of headers) each.ariaSort = each !== header ? null : sign > 0 ? "ascending" : "descending";
    draw();
  };
});
headers[1].ariaSort = "descending";
byId("search").oninput = draw;
byId("more").onclick = () => draw((shown += 5 * PAGE));
draw();
