// The report's state: the order, the filter and the chosen clip, which the list, the player and the table share.

const { columns, rows, faults } = JSON.parse(part("#data").textContent);
const simulated = columns.find(({ name }) => name === "physical_error_mm");
const order = { column: null, sign: 1 };
let chosen;

// A row's tags are what it can be filtered by: its faults and its flags.
const flags = columns.filter(({ kind }) => kind === "flag");
const TAGS = [...faults.map(([, title]) => title), ...flags.map(({ title }) => title), "Not scored"];
columns.forEach((column, index) => (column.index = index));
rows.forEach((row, index) => {
  const titles = faults.filter(([kind]) => row.faults.includes(kind)).map(([, title]) => title);
  const raised = flags.filter((flag) => row.values[flag.index]).map(({ title }) => title);
  Object.assign(row, { index, tags: row.scored ? [...new Set([...titles, ...raised])] : ["Not scored"] });
  row.text = [row.name, row.prompt, row.remark, ...row.tags].join("\n").toLowerCase();
});

function choose(row) {
  if (row !== chosen) showClip(row ?? null);
  markChosen((chosen = row));
}

function turnTo(first) {
  const [text, tag] = [part("#filter").value.trim().toLowerCase(), part("#fault").value];
  const found = rows.filter((row) => row.text.includes(text) && (!tag || row.tags.includes(tag)));
  const shown = found.slice(first, first + PAGE);
  drawChoices(shown, order.column, choose);
  drawTable(shown, columns, (row) => (choose(row), part("#watch").scrollIntoView()));
  drawPagers(first, found.length, turnTo);
  choose(shown[0] ?? null);
}

// The worst come first, unless reversed. Rows without a value come last either way. No column means the name.
function sortBy(column, reversed = false) {
  Object.assign(order, { column, sign: reversed ? -order.sign : column && !column.higher_is_better ? -1 : 1 });
  const names = new Intl.Collator(undefined, { numeric: true });
  rows.sort((one, other) => {
    if (!column) return order.sign * names.compare(one.name, other.name);
    const [a, b] = [one.values[column.index], other.values[column.index]];
    return (a === null) - (b === null) || order.sign * (a - b) || one.index - other.index;
  });
  for (const heading of part("thead tr").children)
    heading.ariaSort = heading.column !== column ? null : order.sign > 0 ? "ascending" : "descending";
  part("#order").value = column?.index ?? "";
  const first = column?.kind === "measure" ? ` The ${order.sign > 0 ? "lowest" : "highest"} come first.` : "";
  part("#ranking").textContent = column ? `${column.title}: ${explain(column)}${first}` : "";
  turnTo(0);
}

for (const column of columns) add(part("#order"), "option", column.title, { value: column.index });
add(part("#order"), "option", "Name", { value: "" });
add(part("#fault"), "option", `Every clip (${rows.length})`, { value: "" });
for (const tag of new Set(TAGS)) {
  const count = rows.filter((row) => row.tags.includes(tag)).length;
  if (count) add(part("#fault"), "option", `${tag} (${count})`, { value: tag });
}
part("#order").onchange = ({ target }) => sortBy(columns[target.value] ?? null);
part("#fault").onchange = part("#filter").oninput = () => turnTo(0);
drawHeadings(columns, (column) => sortBy(column, column === order.column));
explainColumns(columns, rows);
sortBy(simulated ?? columns[0] ?? null);
