// What a mouse or a finger does in the picture: it pushes or pulls the robot, or else moves the camera.

const CLICK_PIXELS = 5; // a press that moves farther is a drag
const MOST_PULL = 1.5; // body weights

// The unit vector from the eye through a pixel.
function rayThrough({ right, up, back, focal, width, height }, x, y) {
  const ray = plus(plus(scaled(back, -focal), right, x - width / 2), up, height / 2 - y);
  return scaled(ray, 1 / Math.hypot(...ray));
}

// The nearest shape whose box, grown by a margin, the ray meets, and the point on that box.
function pick(shapes, eye, ray, margin) {
  const hits = shapes.map((shape) => {
    const [from, along] = [into(shape, eye), unturned(shape.rotation, ray)];
    const slabs = shape.scale.map((half, i) => [-1, 1].map((side) => (side * (half + margin) - from[i]) / along[i]));
    const entry = Math.max(...slabs.map((own) => Math.min(...own)));
    const exit = Math.min(...slabs.map((own) => Math.max(...own)));
    const point = plus(from, along, entry).map((value, i) => clamp(value, -shape.scale[i], shape.scale[i]));
    return entry > 0 && entry <= exit && { body: shape.body, point: outOf(shape, point), entry };
  });
  return hits.filter(Boolean).sort((a, b) => a.entry - b.entry)[0];
}

class Pointing {
  orbit = { turn: 2.5, rise: 0.33, zoom: 1 }; // radians, from the robot's heading
  #stage;
  #pointers = new Map();
  #grip = null;

  constructor(canvas, stage) {
    this.#stage = stage;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      const hit = this.#pointers.size === 1 && !event.button && this.#pick(event);
      const { robot } = stage;
      this.#grip = hit ? { body: hit.body, point: into(robot.frames[hit.body], hit.point) } : null;
      if (hit) this.#grip.pressed = this.#grip.pixel = [event.offsetX, event.offsetY];
    };
    canvas.onpointermove = (event) => {
      if (this.#pointers.has(event.pointerId)) this.#drag(event.pointerId, [event.offsetX, event.offsetY]);
      else canvas.style.cursor = this.#pick(event) ? "pointer" : "";
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type, pointerId }) => {
      if (type === "pointerup" && this.#grip?.pressed) {
        const [x, y] = rayThrough(stage.camera, ...this.#grip.pressed);
        stage.shove(Math.atan2(y, x), this.#grip);
      }
      this.#pointers.delete(pointerId);
      this.#grip = null;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-0.1 * Math.sign(event.deltaY)));
    };
  }

  // Before each step: a spring draws the gripped point towards the pointer, at that point's depth in the picture.
  pull() {
    if (!this.#grip || this.#grip.pressed) return;
    const [{ body, point, pixel }, { robot, camera, size }] = [this.#grip, this.#stage];
    const seen = camera.project(outOf(robot.frames[body], point));
    if (!seen) return;
    const gap = plus(scaled(camera.right, (pixel[0] - seen[0]) / seen[2]), camera.up, (seen[1] - pixel[1]) / seen[2]);
    const force = scaled(gap, (9.81 * robot.mass) / Math.max(size, Math.hypot(...gap) / MOST_PULL));
    robot.push = { body, point, force, until: robot.steps + 1 };
    robot.secondsDown = 0;
  }

  #pick({ offsetX, offsetY, pointerType }) {
    const { camera, shapes } = this.#stage;
    const margin = ((pointerType === "touch" ? 12 : 2) * camera.distance) / camera.focal;
    return pick(
      shapes,
      plus(camera.target, camera.back, camera.distance),
      rayThrough(camera, offsetX, offsetY),
      margin,
    );
  }

  #drag(id, pixel) {
    const [before, other] = [this.#pointers.get(id), [...this.#pointers].find(([own]) => own !== id)?.[1]];
    const apart = (a, b) => Math.max(Math.hypot(...minus(a, b)), 1);
    this.#pointers.set(id, pixel);
    if (other) {
      this.#zoom(apart(pixel, other) / apart(before, other));
    } else if (this.#grip) {
      this.#grip.pixel = pixel;
      if (this.#grip.pressed && apart(pixel, this.#grip.pressed) > CLICK_PIXELS) this.#grip.pressed = null;
    } else {
      this.orbit.turn -= 0.007 * (pixel[0] - before[0]);
      this.orbit.rise = clamp(this.orbit.rise + 0.005 * (pixel[1] - before[1]), 0.02, 1.5);
    }
  }

  #zoom(factor) {
    this.orbit.zoom = clamp(this.orbit.zoom * factor, 0.3, 3);
  }
}
