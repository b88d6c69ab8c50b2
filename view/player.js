// Plays packed motions on canvases, side by side or overlaid. player.py packs them, and supplies LOOK.
//
//   const player = new SurefootPlayer(element, panels, { autoplay: true, height: "320px", keys: false });
//   player.load(panels); player.play(); player.pause(); player.seek(seconds); player.destroy();
//   player.time; player.duration; player.playing;
"use strict";

const STYLE = `
  :host { display: block; color: #26344e; }
  .panels { display: grid; gap: 8px; }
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
      ${[0.1, 0.25, 0.5, 1, 2, 4].map((s) => `<option value="${s}" ${s === 1 ? "selected" : ""}>${s}x</option>`).join("")}
    </select>
    <label><input type="checkbox"> Overlay</label>
  </div>`;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mix = (a, b, share) => a.map((value, i) => value + share * (b[i] - value));
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const css = (colour, gain = 1) => `rgb(${colour.map((value) => Math.round(255 * value * gain))})`;
const colourOf = (index) => LOOK.palette[index % LOOK.palette.length];
const decode = (text, Type) => new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
const polar = (turn, rise) => [Math.cos(turn) * Math.cos(rise), Math.sin(turn) * Math.cos(rise), Math.sin(rise)];

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

// Clears a canvas, with one of its pixels to each of the screen's, and gives a context that counts in CSS pixels.
function prepare(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const size = [width, height].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width + 1, height + 1);
  return pen;
}

class Clip {
  constructor(packed) {
    Object.assign(this, packed);
    this.anchors = decode(packed.anchors, Float32Array);
    this.joints = decode(packed.joints, Int16Array);
  }

  // The anchor and the 22 joints at a time. A clip that has ended holds its last pose.
  pose(time) {
    const frame = clamp(time / this.duration, 0, 1) * (this.frames - 1);
    const before = Math.min(Math.floor(frame), this.frames - 2);
    const read = (values, stride, offset) =>
      mix(...[before, before + 1].map((f) => [0, 1, 2].map((i) => values[f * stride + offset + i])), frame - before);
    const anchor = read(this.anchors, 3, 0);
    const joint = (_, j) => read(this.joints, 66, 3 * j).map((value, i) => anchor[i] + this.step * value);
    return { anchor, joints: Array.from({ length: 22 }, joint) };
  }

  capsules(time) {
    const { joints } = this.pose(time);
    return LOOK.pieces.map(([first, second, start, end, radius, tint]) => ({
      ends: [start, end].map((share) => mix(joints[first], joints[second], share)),
      radius: radius * this.scale,
      tint,
    }));
  }
}

class Camera {
  constructor(target, distance, turn, rise, width, height) {
    Object.assign(this, { target, distance, width, height });
    this.back = polar(turn, rise);
    this.right = polar(turn + Math.PI / 2, 0);
    this.up = polar(turn, rise + Math.PI / 2);
    this.focal = Math.min(height, 1.3 * width) / 2 / Math.tan(LOOK.fieldOfView / 2);
  }

  // Column, row, and pixels to a metre at that depth; null behind the eye.
  project(point) {
    const offset = point.map((value, i) => value - this.target[i]);
    const depth = this.distance - dot(offset, this.back);
    if (depth < 0.05) return null;
    const scale = this.focal / depth;
    return [this.width / 2 + scale * dot(offset, this.right), this.height / 2 - scale * dot(offset, this.up), scale];
  }
}

function trace(pen, camera, points) {
  const corners = points.map((point) => camera.project(point));
  if (corners.includes(null)) return;
  corners.forEach(([x, y], i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
  pen.closePath();
}

// Half-metre tiles, fixed in the world so that a sliding foot shows, which fade with distance from the body.
function drawFloor(pen, camera, floor) {
  const [x, y] = camera.target.map((value) => 2 * value);
  for (let i = Math.floor(x) - 9; i <= x + 9; i++) {
    for (let j = Math.floor(y) - 9; j <= y + 9; j++) {
      const clearness = 1 - (Math.hypot(i + 0.5 - x, j + 0.5 - y) / 9) ** 2;
      if (clearness <= 0) continue;
      pen.beginPath();
      trace(pen, camera, [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]].map(([a, b]) => [a / 2, b / 2, floor]));
      pen.fillStyle = `rgba(38,52,78,${clearness * ((i + j) & 1 ? 0.13 : 0.07)})`;
      pen.fill();
    }
  }
}

// All outlines turn the same way in one path, so where they overlap the shadow is no darker.
function drawShadow(pen, camera, capsules, floor, light) {
  pen.beginPath();
  for (const { ends, radius } of capsules) {
    const [a, b] = ends.map((end) => end.map((value, i) => value - (light[i] * Math.max(end[2] - floor, 0)) / light[2]));
    const along = Math.atan2(b[1] - a[1], b[0] - a[0]);
    const arc = (centre, middle) =>
      [-3, -2, -1, 0, 1, 2, 3].map((k) => {
        const [x, y] = polar(middle + (k * Math.PI) / 6, 0);
        return [centre[0] + radius * x, centre[1] + radius * y, floor];
      });
    trace(pen, camera, [...arc(b, along), ...arc(a, along + Math.PI)]);
  }
  pen.fillStyle = "rgba(38,52,78,0.25)";
  pen.fill();
}

// From the farthest piece to the nearest, in round strokes that grow thinner and lighter towards the sun.
function drawBody(pen, camera, capsules, colour) {
  const seen = capsules
    .map((capsule) => ({ ...capsule, ends: capsule.ends.map((end) => camera.project(end)) }))
    .filter(({ ends }) => !ends.includes(null))
    .map((capsule) => ({ ...capsule, scale: (capsule.ends[0][2] + capsule.ends[1][2]) / 2 }));
  pen.lineCap = "round";
  for (const { ends, radius, tint, scale } of seen.sort((a, b) => a.scale - b.scale)) {
    for (const [width, gain] of [[1, 0.7], [0.88, 0.82], [0.72, 0.92], [0.52, 1], [0.28, 1.08]]) {
      const shift = 0.45 * (1 - width) * radius * scale;
      pen.beginPath();
      pen.moveTo(ends[0][0] - shift, ends[0][1] - shift);
      pen.lineTo(ends[1][0] - shift + 0.01, ends[1][1] - shift);
      pen.lineWidth = 2 * width * radius * scale;
      pen.strokeStyle = css(mix(colour, [1, 1, 1], tint), gain);
      pen.stroke();
    }
  }
}

class SurefootPlayer {
  #root; #panels = []; #views = []; #watchers; #request = 0; #clock = null; #visible = true;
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
      if (step === undefined || event.altKey || event.metaKey || event.composedPath()[0].matches("select, label *")) return;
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

  play() { this.#setPlaying(true); }
  pause() { this.#setPlaying(false); }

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

  #part(selector) { return this.#root.querySelector(selector); }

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
    grid.style.gridTemplateColumns = `repeat(auto-fit, minmax(max(200px, 24%), 1fr))`;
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
    const camera = new Camera(target, (4.6 * lead.scale) / zoom, (heading + turn) * radians, rise * radians, width, height);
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
      for (const value of curve.values.filter(Number.isFinite)) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
    pen.font = "12px system-ui, sans-serif";
    panels.forEach(({ curve: { values, label }, clips: [{ duration }] }, index) => {
      const last = values.length - 1;
      pen.strokeStyle = pen.fillStyle = css(colourOf(index), 0.85);
      pen.lineWidth = 1.5;
      pen.beginPath();
      values.forEach((value, i) => {
        const place = [((i / last) * duration * width) / this.duration, 17 + ((height - 19) * (high - value)) / (high - low)];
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
