// The command, from keys, two sticks and three sliders. A slider's holds until a key or a stick takes its place.

// For each part of the command: its label, and the keys that raise it and that lower it, by their place on the keyboard.
const AXES = [
  ["Forward, m/s", ["KeyW", "ArrowUp"], ["KeyS", "ArrowDown"]],
  ["Left, m/s", ["KeyA"], ["KeyD"]],
  ["Turn, rad/s", ["KeyQ", "ArrowLeft"], ["KeyE", "ArrowRight"]],
];

class Steering {
  #ranges;
  #rows;
  #held = new Set();
  #sticks = [null, null, null]; // from -1 to 1, while one is held

  // `ranges` has the least and the most of each part. `shortcuts` maps more keys to what they do.
  constructor(ranges, shortcuts) {
    this.#ranges = ranges;
    this.#rows = AXES.map(([label], axis) => {
      const [row, [min, max]] = [add(part("tbody"), "tr"), ranges[axis]];
      add(row, "th", label);
      const slider = add(add(row, "td"), "input", "", { type: "range", min, max, step: 0.01, disabled: min === max });
      slider.setAttribute("aria-label", label);
      return { slider, cells: [add(row, "td"), add(row, "td")] };
    });
    this.#attachStick(part("#walk"), 1, 0);
    this.#attachStick(part("#turn"), 2);
    addEventListener("keydown", (event) => {
      const isOwn = event.code.startsWith("Arrow") && event.target.matches("input, select");
      if (event.ctrlKey || event.metaKey || event.altKey || isOwn) return;
      if (AXES.flat(2).includes(event.code)) this.#held.add(event.code);
      else if (!Object.hasOwn(shortcuts, event.code)) return;
      else if (!event.repeat) shortcuts[event.code]();
      event.preventDefault();
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("blur", () => this.#held.clear()); // a key's release would go unseen
    this.stop();
  }

  get command() {
    return AXES.map(([, ...keys], axis) => {
      const [more, less] = keys.map((own) => own.some((code) => this.#held.has(code)));
      const [share, [min, max]] = [more || less ? more - less : this.#sticks[axis], this.#ranges[axis]];
      if (share === null) return this.#rows[axis].slider.valueAsNumber;
      return clamp(Math.abs(share) * (share > 0 ? max : min), min, max);
    });
  }

  stop() {
    for (const { slider } of this.#rows) slider.value = 0;
  }

  show(...velocities) {
    velocities.forEach((own, column) => {
      own.forEach(
        (value, axis) => (this.#rows[axis].cells[column].textContent = (Math.round(100 * value) / 100).toFixed(2)),
      );
    });
  }

  // Left is more of the one part of the command, and up is more of the other.
  #attachStick(pad, ...axes) {
    const move = (shares) => {
      axes.forEach((axis, i) => (this.#sticks[axis] = shares && shares[i]));
      pad.firstElementChild.style.translate = axes.map((_, i) => `${-32 * (shares?.[i] ?? 0)}px`).join(" ");
    };
    pad.onpointerdown = pad.onpointermove = ({ type, pointerId, clientX, clientY }) => {
      if (type === "pointerdown") pad.setPointerCapture(pointerId);
      if (!pad.hasPointerCapture(pointerId)) return;
      const { x, y, width, height } = pad.getBoundingClientRect();
      move([x + width / 2 - clientX, y + height / 2 - clientY].map((offset) => clamp(offset / 40, -1, 1)));
    };
    pad.onpointerup = pad.onpointercancel = () => move(null);
  }
}
