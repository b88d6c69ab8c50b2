// Shows a ragdoll beside its clip, over and over, and draws the reward curves. It needs scene.js and ragdoll.js.

class Stage {
  #canvas;
  #newRagdoll;
  #posed;
  #orbit = { turn: -70, rise: 14, zoom: 0.9 };
  #search;
  #ragdoll;
  #lastStep;
  #shovedUntil;
  #due = 0;

  constructor(canvas, module) {
    this.#canvas = canvas;
    this.#newRagdoll = (move) => new Ragdoll(module, PAGE.model, PAGE.file.rig.bodies, move);
    this.#posed = new SurefootSimulator(module, PAGE.model);
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (!buttons) return;
      this.#orbit.turn -= 0.4 * movementX;
      this.#orbit.rise = clamp(this.#orbit.rise + 0.3 * movementY, 0, 89);
    };
    requestAnimationFrame(this.#tick);
  }

  get ragdoll() {
    return this.#ragdoll;
  }

  show(search, colour) {
    [this.#search, this.colour] = [search, colour];
    this.#ragdoll = search.ragdoll ??= this.#newRagdoll(search.move);
    this.#restart();
  }

  shove() {
    const { newtons, steps, watched } = PAGE.shove;
    this.#ragdoll.shove(polar(2 * Math.PI * Math.random(), 0).map((value) => newtons * value));
    this.#shovedUntil = this.#ragdoll.steps + steps;
    this.#lastStep = Math.max(this.#lastStep, this.#ragdoll.steps + watched);
  }

  #restart() {
    this.#ragdoll.restart();
    [this.#lastStep, this.#shovedUntil] = [this.#search.shownSteps, 0];
  }

  // A slow screen takes several steps to a picture. A hidden tab gets no frames, and so waits.
  #tick = (now) => {
    requestAnimationFrame(this.#tick);
    if (!this.#search || now < this.#due) return;
    for (this.#due = Math.max(this.#due, now - 200); this.#due <= now; this.#due += 1000 / PAGE.file.fps) {
      if (this.#ragdoll.steps >= this.#lastStep) this.#restart();
      if (this.#ragdoll.steps === this.#shovedUntil) this.#ragdoll.shove([0, 0, 0]);
      this.#ragdoll.step();
    }
    this.#draw();
  };

  #draw() {
    const [{ poses, loop }, { steps }, pelvis] = [this.#search.move, this.#ragdoll, this.#ragdoll.measured("qpos")];
    const pose = poses[loop ? steps % (poses.length - 1) : Math.min(steps, poses.length - 1)];
    // To the right, as it is seen.
    const aside = polar(((this.#orbit.turn + 90) * Math.PI) / 180, 0).map((value) => 0.6 * value);
    this.#posed.set([pelvis[0] + 2 * aside[0], pelvis[1] + 2 * aside[1], ...pose.slice(2)]);
    const ghost = placeCapsules(
      PAGE.file.rig.bodies,
      this.#posed.measured("positions"),
      this.#posed.measured("rotations"),
    );
    const figure = (capsules) => ({
      scale: 1,
      colour: this.colour,
      pose: () => ({ anchor: [pelvis[0] + aside[0], pelvis[1] + aside[1], pelvis[2]] }),
      capsules: () => capsules.map((capsule) => ({ ...capsule, tint: 0 })),
    });
    const clips = [this.#ragdoll.capsules, ghost].map(figure);
    drawScene({ canvas: this.#canvas, clips, floor: 0, heading: 0 }, this.#orbit, 0, []);
  }
}

// The best reward so far against the generation, of which 1 is perfect.
function drawCurves(canvas, searches, colourOf) {
  const [pen, width, height] = [prepare(canvas), canvas.clientWidth, canvas.clientHeight];
  const generations = Math.max(10, ...searches.map((own) => own.rewards.length - 1));
  const low = Math.floor(2 * searches.flatMap((own) => own.rewards).reduce((a, b) => Math.min(a, b), 0)) / 2;
  const across = (generation) => 34 + (generation / generations) * (width - 42);
  const down = (reward) => 8 + ((1 - reward) / (1 - low)) * (height - 30);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
  for (let reward = 1; reward >= low; reward -= low < -2 ? 1 : 0.5) {
    pen.fillStyle = "#dde3ec";
    pen.fillRect(across(0), down(reward), across(generations) - across(0), 1);
    pen.fillStyle = "#5d6b85";
    pen.fillText(reward, 28, down(reward));
  }
  pen.fillText(`generation ${generations}`, across(generations), height - 9);
  searches.forEach(({ rewards }, index) => {
    pen.beginPath();
    rewards.forEach((reward, i) => pen.lineTo(across(i), down(reward)));
    Object.assign(pen, { strokeStyle: css(colourOf(index)), lineWidth: 2, lineJoin: "round" });
    pen.stroke();
  });
}
