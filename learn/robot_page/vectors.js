// Arithmetic on arrays of three numbers. A rotation is nine, by rows. It needs scene.js.

const plus = (a, b, times = 1) => a.map((value, i) => value + times * b[i]);
const minus = (a, b) => plus(a, b, -1);
const scaled = (a, factor) => a.map((value) => factor * value);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const turned = (r, v) => [0, 3, 6].map((i) => r[i] * v[0] + r[i + 1] * v[1] + r[i + 2] * v[2]);
const unturned = (r, v) => [0, 1, 2].map((i) => r[i] * v[0] + r[i + 3] * v[1] + r[i + 6] * v[2]);

// A frame has a position and a rotation.
const outOf = (frame, point) => plus(frame.position, turned(frame.rotation, point));
const into = (frame, point) => unturned(frame.rotation, minus(point, frame.position));

function within(outer, { position, rotation }) {
  const rows = [0, 3, 6].flatMap((i) => unturned(rotation, outer.rotation.slice(i, i + 3)));
  return { position: outOf(outer, position), rotation: rows };
}

// The level direction in which a frame faces, as an angle. It is steady in every pose but upside down.
const headingOf = ({ rotation: r }) => Math.atan2(r[3] - r[1], r[0] + r[4]);
