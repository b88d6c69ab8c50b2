// Plays packed motions on canvases, side by side or overlaid. player.py packs them, and supplies LOOK.
//
//   const player = new SurefootPlayer(element, panels, { autoplay: true, height: "320px", keys: false });
//   player.load(panels); player.play(); player.pause(); player.seek(seconds); player.destroy();
//   player.time; player.duration; player.playing;

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4];
const STYLE = `
  :host { display: block; color: #26344e; }
  .panels { display: grid; gap: 8px; grid-template-columns: repeat(auto-fit, minmax(max(200px, 22%), 1fr)); }
  figure { margin: 0; min-width: 0; }
  figure canvas { display: block; width: 100%; height: var(--height); border-radius: 8px; background: #f4f7fb;
    cursor: grab; touch-action: pan-y; }
  figcaption { padding: 4px 2px; overflow-wrap: anywhere; }
  figcaption b { display: inline-block; margin-right: 12px; padding-left: 6px; border-left: 10px solid; }
  figcaption div { color: #5d6b85; }
  .bar { display: flex; flex-wrap: wrap; gap: 10px; align-items: end; position: sticky; bottom: 0; padding: 6px 0;
    background: #fff; }
  .timeline { flex: 1; min-width: 140px; }
  .timeline canvas { display: block; width: calc(100% - 16px); height: 64px; margin: 0 8px; cursor: pointer; }
  .timeline input { display: block; width: 100%; margin: 3px 0; accent-color: #4085db; }
  button, select { font: inherit; min-width: 4.5em; }
  output { font-variant-numeric: tabular-nums; }
  [hidden] { display: none !important; }`;
const CONTROLS = `
  <div class="panels"></div>
  <div class="bar">
    <button type="button"></button>
    <div class="timeline"><canvas></canvas><input type="range" aria-label="Time" min="0" value="0"></div>
    <output></output>
    <select aria-label="Speed">
      ${SPEEDS.map((s) => `<option value="${s}" ${s === 1 ? "selected" : ""}>${s}x</option>`).join("")}
    </select>
    <label><input type="checkbox"> Overlay</label>
  </div>`;

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

class SurefootPlayer {
  #root;
  #panels = [];
  #views = [];
  #watchers;
  #request = 0;
  #clock = null;
  #visible = true;
  #orbit = { turn: -58, rise: 16, zoom: 1 };
  #glass = document.createElement("canvas");
  #listening = new AbortController();
  time = 0;
  duration = 0;
  playing = false;

  constructor(element, panels, { autoplay = true, height = "320px", keys = false } = {}) {
    const host = add(element, "div");
    host.style.setProperty("--height", height);
    this.#root = host.attachShadow({ mode: "open" });
    this.#root.innerHTML = `<style>${STYLE}</style>${CONTROLS}`;
    const toggle = () => (this.playing ? this.pause() : this.play());
    const scrub = (time) => (this.pause(), this.seek(time));
    const [slider, plot] = [this.#part(".timeline input"), this.#part(".timeline canvas")];
    this.#part("button").onclick = toggle;
    this.#part("label input").onchange = () => this.#layOut();
    slider.oninput = () => scrub((slider.value / slider.max) * this.duration);
    plot.onpointerdown = plot.onpointermove = (e) => e.buttons && scrub((e.offsetX / plot.clientWidth) * this.duration);
    const press = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, " ": 0 }[event.key];
      if (step === undefined || event.altKey || event.metaKey || event.composedPath()[0].matches("select, label *"))
        return;
      event.preventDefault();
      step ? scrub(((Number(slider.value) + step) / slider.max) * this.duration) : toggle();
    };
    if (keys) addEventListener("keydown", press, { signal: this.#listening.signal });
    this.#watchers = [
      new ResizeObserver(() => this.#redraw()),
      new IntersectionObserver((changes) => ((this.#visible = changes.at(-1).isIntersecting), this.#redraw())),
    ];
    this.#watchers.forEach((watcher) => watcher.observe(host));
    this.load(panels);
    autoplay ? this.play() : this.pause();
  }

  // Shows other panels, from their start.
  load(panels) {
    this.#panels = panels.map((panel) => ({
      ...panel,
      clips: panel.clips.map((packed) => new Clip(packed)),
      curve: panel.curve && { ...panel.curve, values: decode(panel.curve.values, Float32Array) },
    }));
    const clips = this.#panels.flatMap((panel) => panel.clips);
    this.duration = Math.max(0, ...clips.map((clip) => clip.duration));
    const rate = Math.max(0, ...clips.map((clip) => (clip.frames - 1) / clip.duration));
    this.#part(".timeline input").max = Math.max(1, Math.round(this.duration * rate));
    this.#part(".timeline canvas").hidden = !panels.some((panel) => panel.curve);
    this.#part("label").hidden = panels.length < 2;
    this.#layOut();
    this.seek(0);
  }

  play() {
    this.#setPlaying(true);
  }
  pause() {
    this.#setPlaying(false);
  }

  seek(time) {
    this.time = clamp(time, 0, this.duration);
    const slider = this.#part(".timeline input");
    slider.value = Math.round((this.time / (this.duration || 1)) * slider.max);
    this.#part("output").textContent = `${this.time.toFixed(2)} / ${this.duration.toFixed(2)} s`;
    this.#redraw();
  }

  destroy() {
    this.playing = false;
    this.#watchers.forEach((watcher) => watcher.disconnect());
    this.#listening.abort();
    this.#root.host.remove();
  }

  #part(selector) {
    return this.#root.querySelector(selector);
  }

  #setPlaying(playing) {
    [this.playing, this.#clock] = [playing, null];
    this.#part("button").textContent = playing ? "Pause" : "Play";
    this.#redraw();
  }

  #layOut() {
    const overlaid = this.#part("label input").checked && this.#panels.length > 1;
    const groups = overlaid ? [this.#panels] : this.#panels.map((panel) => [panel]);
    const grid = this.#part(".panels");
    grid.replaceChildren();
    this.#views = groups.map((group) => {
      const figure = add(grid, "figure");
      const [canvas, caption] = [add(figure, "canvas"), add(figure, "figcaption")];
      const clips = [];
      for (const panel of group) {
        if (panel.label) add(caption, "b", panel.label).style.borderColor = css(colourOf(clips.length));
        clips.push(...panel.clips);
      }
      add(caption, "div", overlaid ? "" : group[0].prompt);
      this.#orbitWith(canvas);
      return { ...group[0], canvas, clips };
    });
    this.#redraw();
  }

  #orbitWith(canvas) {
    const orbit = this.#orbit;
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => {
      if (!event.buttons) return;
      orbit.turn -= 0.4 * event.movementX;
      orbit.rise = clamp(orbit.rise + 0.3 * event.movementY, 0, 89);
      this.#redraw();
    };
    // A wheel scrolls a page that can scroll, and zooms there only with Ctrl, which is also how a pinch arrives.
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && document.documentElement.scrollHeight > innerHeight) return;
      event.preventDefault();
      orbit.zoom = clamp(orbit.zoom * Math.exp(-event.deltaY / 600), 0.3, 4);
      this.#redraw();
    };
  }

  #redraw() {
    this.#request ||= requestAnimationFrame((now) => {
      this.#request = 0;
      const elapsed = Math.min(now - (this.#clock ?? now), 250) / 1000; // a hidden tab gets no frames, and so waits
      this.#clock = now;
      if (!this.#visible) return;
      if (this.playing && this.duration) this.seek((this.time + elapsed * this.#part("select").value) % this.duration);
      this.#views.forEach((view) => this.#drawView(view));
      this.#drawCurves();
    });
  }

  #drawView({ canvas, clips: [lead, ...ghosts], floor, heading }) {
    const [width, height, radians] = [canvas.clientWidth, canvas.clientHeight, Math.PI / 180];
    const [x, y, pelvis] = lead.pose(this.time).anchor;
    const target = [x, y, Math.max(floor + 0.85 * lead.scale, pelvis - 0.25 * lead.scale)];
    const { turn, rise, zoom } = this.#orbit;
    const camera = new Camera(
      target,
      (4.6 * lead.scale) / zoom,
      (heading + turn) * radians,
      rise * radians,
      width,
      height,
    );
    const [pen, body] = [prepare(canvas), lead.capsules(this.time)];
    drawFloor(pen, camera, floor);
    drawShadow(pen, camera, body, floor, polar((heading - 113) * radians, 56 * radians));
    ghosts.forEach((ghost, index) => {
      drawBody(prepare(this.#glass, width, height), camera, ghost.capsules(this.time), colourOf(index + 1));
      pen.globalAlpha = LOOK.ghostOpacity;
      pen.drawImage(this.#glass, 0, 0, width, height);
      pen.globalAlpha = 1;
    });
    drawBody(pen, camera, body, colourOf(0));
  }

  // All curves share one scale, which includes zero.
  #drawCurves() {
    const [canvas, panels] = [this.#part(".timeline canvas"), this.#panels.filter((panel) => panel.curve)];
    if (!panels.length) return;
    const [pen, width, height] = [prepare(canvas), canvas.clientWidth, canvas.clientHeight];
    let [low, high, left] = [0, 1e-9, 4];
    for (const { curve } of panels) {
      for (const value of curve.values.filter(Number.isFinite))
        [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
    pen.font = "12px system-ui, sans-serif";
    panels.forEach(({ curve: { values, label }, clips: [{ duration }] }, index) => {
      const last = values.length - 1;
      pen.strokeStyle = pen.fillStyle = css(colourOf(index), 0.85);
      pen.lineWidth = 1.5;
      pen.beginPath();
      values.forEach((value, i) => {
        const place = [
          ((i / last) * duration * width) / this.duration,
          17 + ((height - 19) * (high - value)) / (high - low),
        ];
        Number.isFinite(values[i - 1]) ? pen.lineTo(...place) : pen.moveTo(...place);
      });
      pen.stroke();
      const text = `${label} ${Number(values[Math.round(clamp(this.time / duration, 0, 1) * last)].toPrecision(3))}`;
      pen.fillText(text, left, 12);
      left += pen.measureText(label).width + 60;
    });
    pen.fillStyle = "#26344e";
    pen.fillRect((this.time / this.duration) * (width - 1), 15, 1, height);
  }
}

globalThis.SurefootPlayer = SurefootPlayer;
