// One page of the rows, drawn twice: as the list beside the player, and as the table.

const PAGE = 100; // rows in the document at once, however many there are

function drawChoices(rows, column, choose) {
  part("#choices").replaceChildren();
  part("#choices").scrollTop = 0;
  for (const row of rows) {
    const button = add(part("#choices"), "button", row.name, { type: "button", row, onclick: () => choose(row) });
    const value = column?.kind === "measure" && row.values[column.index] !== null;
    add(
      button,
      "small",
      [value && `${column.title} ${format(row.values[column.index], column)}`, ...row.tags].filter(Boolean).join(" · "),
    );
  }
}

function drawHeadings(columns, sortBy) {
  for (const column of [null, ...columns]) {
    const heading = add(part("thead tr"), "th", "", { column, onclick: () => sortBy(column) });
    add(heading, "button", column?.title ?? "Clip", { type: "button" });
    if (column) heading.title = explain(column);
    if (column?.kind !== "measure") continue;
    add(heading, "small", better(column).toLowerCase());
    add(heading, "small", column.real ? `real ${realRange(column)}` : "\u00a0");
  }
}

function drawTable(rows, columns, choose) {
  part("tbody").replaceChildren();
  for (const row of rows) {
    const line = add(part("tbody"), "tr", "", { row, onclick: () => getSelection().isCollapsed && choose(row) });
    const name = add(line, "td");
    add(name, "button", row.name, { type: "button", onclick: () => getSelection().removeAllRanges() });
    for (const text of [row.prompt, row.remark]) if (text) add(name, "small", text);
    columns.forEach((column, index) => {
      const className = isWorseThanReal(row.values[index], column) ? "worse" : "";
      add(line, "td", format(row.values[index], column), { className });
    });
  }
}

function drawPagers(first, count, turnTo) {
  const last = Math.min(first + PAGE, count);
  for (const pager of document.querySelectorAll(".pager")) {
    if (!pager.children.length) {
      for (const text of ["Previous", "Next"]) add(pager, "button", text, { type: "button" });
      add(pager, "span", "", { className: "quiet" });
    }
    const [previous, next, place] = pager.children;
    Object.assign(previous, { disabled: first === 0, onclick: () => turnTo(first - PAGE) });
    Object.assign(next, { disabled: last === count, onclick: () => turnTo(first + PAGE) });
    place.textContent = `${Math.min(first + 1, last)} to ${last} of ${count}`;
    pager.hidden = count <= PAGE;
  }
}

function markChosen(row) {
  for (const element of document.querySelectorAll("#choices button, tbody tr"))
    element.setAttribute("aria-current", element.row === row);
  const [list, { offsetTop: top = 0, offsetHeight: height = 0 }] = [
    part("#choices"),
    part('#choices [aria-current="true"]') ?? {},
  ];
  list.scrollTop = clamp(list.scrollTop, top + height - list.clientHeight, top);
}
