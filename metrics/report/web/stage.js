// Plays the chosen clip, with the stretches to blame. A clip's data is parsed only when it is chosen.

const player = new SurefootPlayer(part("#player"), [], { height: "340px" });

function showClip(row) {
  const data = row && part(`#exhibit-${row.index}`);
  part("#chosen").textContent = row?.name ?? "No clip matches.";
  part("#problem").textContent = row && !row.scored ? `Not scored: ${row.remark}` : "";
  part("#exhibit").hidden = !data;
  part("#absent").hidden = !row?.arguments;
  if (data) showExhibit(JSON.parse(data.textContent));
  else if (row?.arguments) {
    const again = simulated ? " --simulate" : "";
    const commands = [`surefoot view ${row.arguments}`, `surefoot score ${row.arguments}${again} --report clip.html`];
    part("#commands").textContent = commands.join("\n");
  }
}

function showExhibit(exhibit) {
  part("#blame").replaceChildren();
  for (const stretch of exhibit.stretches)
    add(part("#blame"), "button", stretch.text, { type: "button", onclick: () => goTo(exhibit, stretch) });
  if (simulated && !exhibit.stretches.length)
    add(part("#blame"), "p", "The simulated body follows this clip closely throughout.", { className: "quiet" });
  part("#notes").replaceChildren();
  for (const note of exhibit.notes) add(part("#notes"), "li", note);
  loadExcerpt(exhibit, 0);
  player.play();
}

// The first panel is the clip's. Any other has the clip as a ghost, and is seen from the same side.
function loadExcerpt({ excerpts, stretches, duration }, index) {
  const {
    start,
    panels: [clip, ...others],
  } = excerpts[index];
  const beside = others.map((panel) => ({ ...panel, heading: clip.heading, clips: [...panel.clips, ...clip.clips] }));
  player.load([{ ...clip, marks: stretches }, ...beside], { start, duration });
  const held = `${player.start.toFixed(1)} to ${player.end.toFixed(1)} s of the clip's ${duration.toFixed(1)} s`;
  const whole = player.end - player.start > duration - 1e-6;
  part("#excerpt").textContent = whole ? "" : `Showing ${held}. The command surefoot view plays it all.`;
}

function goTo(exhibit, stretch) {
  loadExcerpt(exhibit, stretch.excerpt);
  player.repeat(stretch.start, stretch.end);
}
