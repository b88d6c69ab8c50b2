// What each column means, and how the clips are spread in it beside real capture.

const BINS = 30;

function format(value, column) {
  if (value === null) return "";
  return column.kind === "flag" ? (value ? "yes" : "") : value.toFixed(column.digits);
}

const better = ({ higher_is_better: higher }) => (higher === null ? "" : `${higher ? "Higher" : "Lower"} is better`);
const realRange = (column) =>
  [...new Set([format(column.real.low, column), format(column.real.high, column)])].join(" to ");

function isWorseThanReal(value, column) {
  const { real, higher_is_better: higher } = column;
  if (!real || value === null || higher === null) return false;
  const [shown, low, high] = [value, real.low, real.high].map((figure) => Number(format(figure, column)));
  return higher ? shown < low : shown > high;
}

function explain(column) {
  const real = column.real && `Real capture: ${realRange(column)}`;
  return `${[column.meaning, column.kind === "measure" && better(column), real].filter(Boolean).join(". ")}.`;
}

// The last bar also holds the top hundredth, so that one wild clip does not squash the rest into the first.
function drawDistribution(parent, column, allValues) {
  const values = Float64Array.from(allValues.filter((value) => value !== null)).sort();
  const quantile = (share) => values[Math.ceil(share * (values.length - 1))];
  const median = (quantile(0.5) + values[(values.length - 1) >> 1]) / 2;
  const top = Math.max(quantile(0.99), column.real?.high ?? 0) || quantile(1) || 1;
  const counts = new Array(BINS).fill(0);
  for (const value of values) counts[Math.min(BINS - 1, Math.floor((value / top) * BINS))]++;

  const figure = add(parent, "figure");
  const caption = add(figure, "figcaption");
  add(caption, "b", column.title);
  add(caption, "span", ` ${better(column)}`, { className: "quiet" });
  add(caption, "div", `${column.meaning}.`);
  const bars = add(figure, "div", "", { className: "bars" });
  if (column.real) {
    const band = add(bars, "span", "", { className: "real" });
    band.style.left = `${(100 * column.real.low) / top}%`;
    band.style.width = `${(100 * (column.real.high - column.real.low)) / top}%`;
  }
  for (const count of counts) {
    const height = count ? Math.max(2, (90 * count) / Math.max(...counts)) : 0;
    add(bars, "div", "", { title: `Clips: ${count}` }).style.height = `${height}%`;
  }
  const ends = add(figure, "small", "", { className: "ends" });
  for (const text of ["0", column.unit, format(top, column) + (quantile(1) > top ? " and more" : "")])
    add(ends, "span", text);
  const figures = add(figure, "div");
  add(figures, "div", `These clips' median: ${format(median, column)}`);
  if (column.real) add(figures, "span", `Real capture: ${realRange(column)}`, { className: "real" });
}

function explainColumns(columns, rows) {
  columns.forEach((column, index) => {
    const values = rows.map((row) => row.values[index]);
    if (column.kind === "measure") return drawDistribution(part("#distributions"), column, values);
    add(part("#flags"), "dt", column.title);
    add(part("#flags"), "dd", `${column.meaning}. Clips: ${values.filter(Boolean).length}.`);
  });
}
