// The report's player, distributions and table. page.py supplies columns, rows (worst first) and exhibits.

const PAGE = 100; // rows in the document at once, however many there are
const BINS = 30;
const part = (selector) => document.querySelector(selector);
const add = (parent, tag, textContent = "", more = {}) =>
  parent.appendChild(Object.assign(document.createElement(tag), { textContent, ...more }));

function format(value, column) {
  if (value === null) return "";
  return column.kind === "flag" ? (value ? "yes" : "") : value.toFixed(column.digits);
}

const player = exhibits.length ? new SurefootPlayer(part("#player"), exhibits[0].panels, { height: "340px" }) : null;

function play(chosen) {
  player.load(exhibits[chosen].panels);
  [...part("#choices").children].forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
  for (const list of ["blame", "notes"]) {
    part(`#${list}`).replaceChildren();
    for (const line of exhibits[chosen][list]) add(part(`#${list}`), "li", line);
  }
}

function listExhibits() {
  const ranking = columns.findIndex((column) => column.name === "score");
  exhibits.forEach(({ name }, index) => {
    const row = Object.assign(rows.find((row) => row.name === name && !("exhibit" in row)) ?? {}, { exhibit: index });
    const button = add(part("#choices"), "button", name, { type: "button", onclick: () => play(index) });
    const flags = columns.filter((column, i) => column.kind === "flag" && row.values[i]).map(({ title }) => title);
    const value = `${columns[ranking].title} ${format(row.values[ranking], columns[ranking])}`;
    add(button, "small", [value, ...flags].join(" · "));
  });
  if (player) play(0);
}

// The last bar also holds the top hundredth, so that one wild clip does not squash the rest into the first.
function drawDistribution(column, index) {
  const values = Float64Array.from(rows.map((row) => row.values[index]).filter((value) => value !== null)).sort();
  const quantile = (share) => values[Math.ceil(share * (values.length - 1))];
  const median = (quantile(0.5) + values[(values.length - 1) >> 1]) / 2;
  const top = quantile(0.99) || quantile(1) || 1;
  const counts = new Array(BINS).fill(0);
  for (const value of values) counts[Math.min(BINS - 1, Math.floor((value / top) * BINS))]++;
  const figure = add(part("#distributions"), "figure");
  add(figure, "b", column.title);
  add(figure, "span", ` median ${format(median, column)}`, { className: "quiet" });
  const bars = add(figure, "div", "", { className: "bars" });
  for (const count of counts) {
    const height = count ? Math.max(2, (100 * count) / Math.max(...counts)) : 0;
    add(bars, "div", "", { title: `${count} clips` }).style.height = `${height}%`;
  }
  const ends = add(figure, "small", "", { className: "ends" });
  add(ends, "span", "0");
  add(ends, "span", format(top, column) + (quantile(1) > top ? " and more" : ""));
  add(figure, "small", `${column.meaning}. ${column.higher_is_better ? "Higher" : "Lower"} is better.`);
}

let first = 0;

function drawTable() {
  const wanted = part("#filter").value.toLowerCase();
  const found = rows.filter((row) => `${row.name}\n${row.prompt}\n${row.remark}`.toLowerCase().includes(wanted));
  const last = Math.min(first + PAGE, found.length);
  part("tbody").replaceChildren();
  for (const row of found.slice(first, last)) {
    const line = add(part("tbody"), "tr");
    const name = add(line, "td", "exhibit" in row ? "" : row.name);
    const onclick = () => (play(row.exhibit), part("#worst").scrollIntoView());
    if ("exhibit" in row) add(name, "button", row.name, { type: "button", onclick });
    for (const text of [row.prompt, row.remark]) if (text) add(name, "small", text);
    columns.forEach((column, index) => add(line, "td", format(row.values[index], column)));
  }
  part("#place").textContent = `${Math.min(first + 1, last)} to ${last} of ${found.length}`;
  [part("#previous").disabled, part("#next").disabled] = [first === 0, last === found.length];
}

function turnTo(row) {
  first = row;
  drawTable();
}

// A second click reverses the order. Rows without a value come last either way.
function addHeading({ title, meaning }, valueOf, descendFirst) {
  const heading = add(part("thead tr"), "th", "", { title: meaning });
  heading.onclick = () => {
    const before = heading.getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : descendFirst) ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((one, other) => {
      const [a, b] = [valueOf(one), valueOf(other)];
      return (a === null) - (b === null) || sign * ((a > b) - (a < b));
    });
    turnTo(0);
  };
  add(heading, "button", title, { type: "button" });
}

listExhibits();
addHeading({ title: "Clip", meaning: "" }, (row) => row.name, false);
columns.forEach((column, index) => {
  addHeading(column, (row) => row.values[index], !column.higher_is_better);
  if (column.kind === "measure") drawDistribution(column, index);
});
part("#filter").oninput = () => turnTo(0);
part("#previous").onclick = () => turnTo(first - PAGE);
part("#next").onclick = () => turnTo(first + PAGE);
drawTable();
