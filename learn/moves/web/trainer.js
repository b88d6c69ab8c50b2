// The training page's controls. What is trained with the assist and without is kept apart, so the switch loses nothing.

const colourOf = (index) => LOOK.palette[index % LOOK.palette.length];
const [trainButton, stopButton, downloadButton] = ["#train", "#stop", "#download"].map(part);

function newSession(assist) {
  const searches = PAGE.clips.map(({ name, clip, assisted, unassisted }) => {
    const { untrained, ...search } = assist ? assisted : unassisted;
    return { name, ...search, move: { ...untrained, ...clip }, rewards: [] };
  });
  return { searches, status: "Not trained yet.", trained: false };
}

function download(searches) {
  const moves = Object.fromEntries(searches.map(({ name, move }) => [name, move]));
  const file = new Blob([JSON.stringify({ ...PAGE.file, moves }), "\n"], { type: "application/json" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: PAGE.filename }).click();
}

function complain(error) {
  part("#problem").textContent = `This page failed: ${error.message}. It needs a browser with WebAssembly SIMD.`;
}

async function main() {
  const module = await loadSolver(PAGE.module);
  const sources = ["#solver", "#ragdoll", "#worker"].map((id) => part(id).textContent);
  const script = URL.createObjectURL(new Blob(sources, { type: "text/javascript" }));
  const [stage, sessions] = [new Stage(part("#stage"), module), [false, true].map(newSession)];
  const session = () => sessions[Number(part("#assist").checked)];
  let [training, request] = [null, 0];

  function redraw() {
    const { searches, status } = session();
    drawCurves(part("#curves"), searches, colourOf);
    part("#status").textContent = status;
    part("tbody").replaceChildren();
    searches.forEach(({ name, rewards }, index) => {
      const row = add(part("tbody"), "tr");
      add(row, "th", name).style.borderColor = css(colourOf(index));
      for (const cell of [Math.max(rewards.length - 1, 0), rewards.at(-1)?.toFixed(2) ?? ""]) add(row, "td", cell);
    });
  }

  function refresh() {
    const index = part("#move").selectedIndex;
    stage.show(session().searches[index], colourOf(index));
    trainButton.disabled = part("#assist").disabled = Boolean(training);
    stopButton.disabled = !training;
    downloadButton.disabled = !session().trained;
    redraw();
  }

  async function train() {
    const [assist, began] = [part("#assist").checked, performance.now()];
    const own = (sessions[Number(assist)] = { ...newSession(assist), status: "Training…" });
    const onProgress = () => (request ||= requestAnimationFrame(() => ((request = 0), redraw())));
    try {
      training = startTraining(script, module, PAGE.model, own.searches, onProgress);
      refresh();
      const finished = await training.ended;
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      own.status = finished ? `Trained in ${seconds} s.` : `Stopped after ${seconds} s, with the best so far.`;
      own.trained = true;
    } finally {
      training = null;
      refresh();
    }
  }

  for (const { name } of PAGE.clips) add(part("#move"), "option", name);
  part("#move").onchange = part("#assist").onchange = refresh;
  part("#shove").onclick = () => stage.shove();
  trainButton.onclick = () => train().catch(complain);
  stopButton.onclick = () => training.stop();
  downloadButton.onclick = () => download(session().searches);
  new ResizeObserver(redraw).observe(part("#curves"));
  refresh();
  return stage;
}

const staged = main().catch(complain);
