// Draws a panel on a canvas: its floor, its shadow, its bodies and its marked joints. page.py supplies LOOK.

const MARK = "#d1132e";
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mix = (a, b, share) => a.map((value, i) => value + share * (b[i] - value));
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const css = (colour, gain = 1) => `rgb(${colour.map((value) => Math.round(255 * value * gain))})`;
const decode = (text, Type) => new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
const polar = (turn, rise) => [Math.cos(turn) * Math.cos(rise), Math.sin(turn) * Math.cos(rise), Math.sin(rise)];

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
    this.colour = LOOK.palette[packed.colour % LOOK.palette.length];
    this.anchors = decode(packed.anchors, Float32Array);
    this.joints = decode(packed.joints, Int16Array);
  }

  // The anchor and the joints at a time. A clip that has ended holds its last pose.
  pose(time) {
    const frame = clamp(time / this.duration, 0, 1) * (this.frames - 1);
    const before = Math.min(Math.floor(frame), this.frames - 2);
    const read = (values, stride, offset) =>
      mix(...[before, before + 1].map((f) => [0, 1, 2].map((i) => values[f * stride + offset + i])), frame - before);
    const anchor = read(this.anchors, 3, 0);
    const count = this.joints.length / this.anchors.length;
    const joint = (_, j) => read(this.joints, 3 * count, 3 * j).map((value, i) => anchor[i] + this.step * value);
    return { anchor, joints: Array.from({ length: count }, joint) };
  }

  capsules(time) {
    const { joints } = this.pose(time);
    return (this.pieces ?? LOOK.pieces).map(([first, second, start, end, radius, tint]) => ({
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
      trace(
        pen,
        camera,
        [
          [i, j],
          [i + 1, j],
          [i + 1, j + 1],
          [i, j + 1],
        ].map(([a, b]) => [a / 2, b / 2, floor]),
      );
      pen.fillStyle = `rgba(38,52,78,${clearness * ((i + j) & 1 ? 0.13 : 0.07)})`;
      pen.fill();
    }
  }
}

// Steps and seats, each a centre and three half edges: the faces that are turned to the eye, the farthest first.
function drawBoxes(pen, camera, boxes) {
  const moved = (point, edge, share) => point.map((value, i) => value + share * edge[i]);
  const eye = moved(camera.target, camera.back, camera.distance);
  for (const [centre, ...edges] of boxes.toSorted((a, b) => dot(a[0], camera.back) - dot(b[0], camera.back))) {
    for (let face = 0; face < 6; face++) {
      const [out, u, v] = [0, 1, 2].map((i) => edges[(face + i) % 3]);
      const side = face < 3 ? 1 : -1;
      const middle = moved(centre, out, side);
      if (side * dot(out, moved(eye, middle, -1)) <= 0) continue;
      pen.beginPath();
      trace(
        pen,
        camera,
        [0, 1, 2, 3].map((k) => moved(moved(middle, u, k < 2 ? 1 : -1), v, k % 3 ? -1 : 1)),
      );
      pen.fillStyle = css([0.8, 0.72, 0.58], 0.85 + (0.25 * side * out[2]) / Math.hypot(...out));
      pen.fill();
    }
  }
}

// All outlines turn the same way in one path, so where they overlap the shadow is no darker.
function drawShadow(pen, camera, capsules, floor, light) {
  pen.beginPath();
  for (const { ends, radius } of capsules) {
    const [a, b] = ends.map((end) =>
      end.map((value, i) => value - (light[i] * Math.max(end[2] - floor, 0)) / light[2]),
    );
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
    for (const [width, gain] of [
      [1, 0.7],
      [0.88, 0.82],
      [0.72, 0.92],
      [0.52, 1],
      [0.28, 1.08],
    ]) {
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

// A canvas has no depth to hide what is under the floor, so that part is painted over in the floor's colour.
function drawSunken(pen, camera, capsules, floor) {
  pen.strokeStyle = "rgba(219,223,231,0.8)";
  for (const { ends, radius } of capsules) {
    const [low, high] = ends.toSorted((a, b) => a[2] - b[2]);
    if (low[2] >= floor) continue;
    const share = Math.min(1, (floor - low[2]) / (high[2] - low[2]));
    const [a, b] = [low, mix(low, high, share)].map((end) => camera.project(end));
    if (!a || !b) continue;
    pen.beginPath();
    pen.moveTo(a[0], a[1]);
    pen.lineTo(b[0] + 0.01, b[1]);
    pen.lineWidth = 2 * radius * a[2];
    pen.stroke();
  }
}

function drawMarks(pen, camera, points) {
  for (const [x, y, scale] of points.map((point) => camera.project(point)).filter(Boolean)) {
    pen.beginPath();
    pen.arc(x, y, 0.06 * scale, 0, 2 * Math.PI);
    for (const [width, colour] of [
      [4, "#fff"],
      [2, MARK],
    ]) {
      [pen.lineWidth, pen.strokeStyle] = [width, colour];
      pen.stroke();
    }
  }
}

const glass = document.createElement("canvas"); // a ghost is drawn whole here, and then blended in

// The camera follows the first clip, to which the marked joints belong. The others are ghosts.
function drawScene({ canvas, clips: [lead, ...ghosts], floor, heading, boxes = [] }, { turn, rise, zoom }, time, marked) {
  const [width, height, radians] = [canvas.clientWidth, canvas.clientHeight, Math.PI / 180];
  const {
    anchor: [x, y, pelvis],
    joints,
  } = lead.pose(time);
  const target = [x, y, Math.max(floor + 0.85 * lead.scale, pelvis - 0.25 * lead.scale)];
  const camera = new Camera(
    target,
    (4.6 * lead.scale) / zoom,
    (heading + turn) * radians,
    rise * radians,
    width,
    height,
  );
  const [pen, body] = [prepare(canvas), lead.capsules(time)];
  drawFloor(pen, camera, floor);
  drawBoxes(pen, camera, boxes);
  drawShadow(pen, camera, body, floor, polar((heading - 113) * radians, 56 * radians));
  for (const ghost of ghosts) {
    drawBody(prepare(glass, width, height), camera, ghost.capsules(time), ghost.colour);
    pen.globalAlpha = LOOK.ghostOpacity;
    pen.drawImage(glass, 0, 0, width, height);
    pen.globalAlpha = 1;
  }
  drawBody(pen, camera, body, lead.colour);
  drawSunken(pen, camera, body, floor);
  drawMarks(
    pen,
    camera,
    marked.map((joint) => joints[joint]),
  );
}
