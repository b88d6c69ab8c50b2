// Plays the panels that player.py packs on canvases, side by side or overlaid.
//
//   const player = new SurefootPlayer(element, panels, { height: "320px", keys: false, overlay: true });
//   player.load(panels, span); player.play(); player.pause(); player.toggle(); player.seek(seconds);
//   player.repeat(from, to); player.time; player.start; player.end; player.duration; player.playing;
//
// Panels that hold an excerpt come with its span: its start, and the whole clip's duration. The clock is the clip's.

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4];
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

class SurefootPlayer {
  #root;
  #panels = [];
  #views = [];
  #request = 0;
  #clock = null;
  #visible = true;
  #overlay;
  #loop = null;
  #orbit = { turn: -58, rise: 16, zoom: 1 };
  time = 0;
  start = 0;
  end = 0;
  duration = 0;
  playing = false;

  constructor(element, panels, { height = "320px", keys = false, overlay = true } = {}) {
    const host = add(element, "div");
    host.style.setProperty("--height", height);
    this.#overlay = overlay;
    this.#root = host.attachShadow({ mode: "open" });
    this.#root.innerHTML = `<style>${LOOK.style}</style>${CONTROLS}`;
    const scrub = (share) => (this.pause(), this.seek(this.start + share * (this.end - this.start)));
    const [slider, plot] = [this.#part(".timeline input"), this.#part(".timeline canvas")];
    this.#part("button").onclick = () => this.toggle();
    this.#part("label input").onchange = () => this.#layOut();
    slider.oninput = () => scrub(slider.value / slider.max);
    plot.onpointerdown = plot.onpointermove = (event) => event.buttons && scrub(event.offsetX / plot.clientWidth);
    const press = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, " ": 0 }[event.key];
      const taken = event.composedPath()[0].matches("select, label *, summary");
      if (step === undefined || event.altKey || event.metaKey || taken) return;
      event.preventDefault();
      step ? scrub((Number(slider.value) + step) / slider.max) : this.toggle();
    };
    if (keys) addEventListener("keydown", press);
    new ResizeObserver(() => this.#redraw()).observe(host);
    new IntersectionObserver((seen) => ((this.#visible = seen.at(-1).isIntersecting), this.#redraw())).observe(host);
    this.load(panels);
    this.play();
  }

  // Shows other panels, from their start.
  load(panels, { start = 0, duration } = {}) {
    const packed = new Set(panels.flatMap((panel) => panel.clips));
    const clips = new Map([...packed].map((clip) => [clip, new Clip(clip)]));
    this.#panels = panels.map((panel) => ({
      marks: [],
      ...panel,
      clips: panel.clips.map((clip) => clips.get(clip)),
      curve: panel.curve && { ...panel.curve, values: decode(panel.curve.values, Float32Array) },
    }));
    const held = Math.max(0, ...[...packed].map((clip) => clip.duration));
    const rate = Math.max(0, ...[...packed].map((clip) => (clip.frames - 1) / clip.duration));
    [this.start, this.end, this.duration] = [start, start + held, duration ?? start + held];
    this.#part(".timeline input").max = Math.max(1, Math.round(held * rate));
    this.#part(".timeline canvas").hidden = !panels.some((panel) => panel.curve);
    this.#part("label").hidden = !this.#overlay || panels.length < 2;
    this.#loop = null;
    this.#layOut();
    this.seek(start);
  }

  play() {
    this.#setPlaying(true);
  }
  pause() {
    this.#setPlaying(false);
  }
  toggle() {
    this.#setPlaying(!this.playing);
  }

  // Plays one stretch over and over, until the user pauses or scrubs. A moment gets enough about it to be seen.
  repeat(from, to) {
    const margin = Math.max(0, 0.5 - (to - from)) / 2;
    this.play();
    this.seek(from);
    this.#loop = [from - margin, to + margin].map((time) => clamp(time, this.start, this.end));
  }

  seek(time) {
    this.time = clamp(time, this.start, this.end);
    const slider = this.#part(".timeline input");
    slider.value = Math.round(((this.time - this.start) / (this.end - this.start || 1)) * slider.max);
    this.#part("output").textContent = `${this.time.toFixed(2)} / ${this.duration.toFixed(2)} s`;
    this.#redraw();
  }

  #part(selector) {
    return this.#root.querySelector(selector);
  }

  #setPlaying(playing) {
    [this.playing, this.#clock, this.#loop] = [playing, null, null];
    this.#part("button").textContent = playing ? "Pause" : "Play";
    this.#redraw();
  }

  #layOut() {
    const overlaid = this.#part("label input").checked && this.#panels.length > 1;
    const everyClip = () => [...new Set(this.#panels.flatMap((panel) => panel.clips))];
    const grid = this.#part(".panels");
    grid.replaceChildren();
    this.#views = (overlaid ? [{ ...this.#panels[0], clips: everyClip(), prompt: "" }] : this.#panels).map((panel) => {
      const figure = add(grid, "figure");
      const [canvas, caption] = [add(figure, "canvas"), add(figure, "figcaption")];
      panel.clips.forEach(({ label, colour }, index) => {
        if (label) add(caption, "b", label, { className: index ? "ghost" : "" }).style.borderColor = css(colour);
      });
      if (panel.marks.some((mark) => mark.joints.length))
        add(caption, "span", "\u25ef Joints at fault").style.cssText = `color: ${MARK}; display: inline-block`;
      add(caption, "div", panel.prompt);
      this.#orbitWith(canvas);
      return { ...panel, canvas };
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
      const [[from, to], step] = [this.#loop ?? [this.start, this.end], elapsed * this.#part("select").value];
      if (this.playing && to > from) this.seek(from + ((this.time - from + step) % (to - from)));
      for (const view of this.#views) drawScene(view, this.#orbit, this.time - this.start, this.#marked(view));
      const curves = this.#panels.filter((panel) => panel.curve);
      if (curves.length) drawTimeline(this.#part(".timeline canvas"), curves, this);
    });
  }

  // The joints at fault now. A mark lasts a little longer than its stretch, so that one of a single frame is seen.
  #marked({ marks }) {
    return marks
      .filter(({ start, end }) => start - 0.05 <= this.time && this.time <= end + 0.05)
      .flatMap((m) => m.joints);
  }
}
