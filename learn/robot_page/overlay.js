// What is drawn over the picture: the commanded and the real velocity, and a push where it lands. It needs vectors.js.

const [GREEN, BLUE, RED] = ["#16a040", "#1a66ff", "#ff1f1a"];

// A line through points of the world, with its head at the last.
function drawArrow(pen, camera, points, colour, width) {
  const seen = points.map((point) => camera.project(point));
  if (seen.includes(null)) return;
  const [[x, y], [beforeX, beforeY]] = [seen.at(-1), seen.at(-2)];
  const length = seen.slice(1).reduce((sum, [a, b], i) => sum + Math.hypot(a - seen[i][0], b - seen[i][1]), 0);
  if (length < 3) return;
  const [along, head] = [Math.atan2(y - beforeY, x - beforeX), Math.min(3.5 * width, length)];
  pen.beginPath();
  for (const [a, b] of seen) pen.lineTo(a, b);
  for (const side of [-0.5, 0.5]) {
    pen.moveTo(x - head * Math.cos(along + side), y - head * Math.sin(along + side));
    pen.lineTo(x, y);
  }
  for (const [lineWidth, strokeStyle] of [
    [width + 2, "#fffc"],
    [width, colour],
  ]) {
    Object.assign(pen, { lineWidth, strokeStyle, lineCap: "round", lineJoin: "round" }).stroke();
  }
}

// A straight arrow of half `size` for each m/s, and behind it one second's turn, as on the live page.
function drawVelocity(pen, camera, origin, heading, [forward, left, turn], size, colour, width) {
  const straight = plus(
    plus(origin, polar(heading, 0), (size * forward) / 2),
    polar(heading + Math.PI / 2, 0),
    (size * left) / 2,
  );
  const arc = Array.from({ length: 9 }, (_, i) =>
    plus(origin, polar(heading + (clamp(turn, -3, 3) * i) / 8, 0), -0.35 * size),
  );
  drawArrow(pen, camera, [origin, straight], colour, width);
  drawArrow(pen, camera, arc, colour, 0.6 * width);
}

// It is longer for a force of more body weights, and ends in a ring, as it may point straight away from the eye.
function drawPush(pen, camera, point, force, weight, size) {
  const [strength, seen] = [Math.hypot(...force), camera.project(point)];
  if (!strength || !seen) return;
  const length = size * (0.15 + 0.3 * Math.min(strength / weight, 2));
  drawArrow(pen, camera, [plus(point, force, -length / strength), point], RED, 4);
  pen.beginPath();
  pen.arc(seen[0], seen[1], 7, 0, 2 * Math.PI);
  Object.assign(pen, { lineWidth: 2, strokeStyle: RED }).stroke();
}

// For a browser without WebGL 2: each shape as a capsule along its longest side, on a level floor.
function drawSketch(pen, camera, shapes, floor) {
  const capsules = shapes.map((shape) => {
    const [least, middle, longest] = shape.scale.toSorted((a, b) => a - b);
    const [axis, radius] = [shape.scale.indexOf(longest), 0.8 * Math.sqrt(least * middle)];
    const end = (side) => outOf(shape, [0, 0, 0].with(axis, side * (longest - radius)));
    return { ends: [end(-1), end(1)], radius, tint: 0 };
  });
  drawFloor(pen, camera, floor);
  drawShadow(pen, camera, capsules, floor, SUN);
  drawBody(pen, camera, capsules, LOOK.palette[0]);
}
