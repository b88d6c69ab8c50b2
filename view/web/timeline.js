// Draws the curves and marked stretches over the player's slider. Times are those of the whole clip.

// All curves share one scale, which includes zero.
function drawTimeline(canvas, panels, { start, end, time }) {
  const [pen, width, height] = [prepare(canvas), canvas.clientWidth, canvas.clientHeight];
  const across = (moment) => ((moment - start) / (end - start)) * (width - 1);
  const values = panels.flatMap(({ curve }) => [...curve.values].filter(Number.isFinite));
  const [low, high] = [values.reduce((a, b) => Math.min(a, b), 0), values.reduce((a, b) => Math.max(a, b), 1e-9)];
  pen.fillStyle = MARK;
  pen.globalAlpha = 0.14;
  for (const mark of panels.flatMap(({ marks }) => marks))
    pen.fillRect(across(mark.start), 15, Math.max(2, across(mark.end) - across(mark.start)), height);
  pen.globalAlpha = 1;
  pen.strokeStyle = pen.fillStyle = "#26344e";
  pen.lineWidth = 1.5;
  pen.font = "12px system-ui, sans-serif";
  const readings = panels.map(({ curve: { values, label }, clips: [{ duration }] }) => {
    const last = values.length - 1;
    pen.beginPath();
    values.forEach((value, i) => {
      const place = [across(start + (i / last) * duration), 17 + ((height - 19) * (high - value)) / (high - low)];
      Number.isFinite(values[i - 1]) ? pen.lineTo(...place) : pen.moveTo(...place);
    });
    pen.stroke();
    return `${label} ${Number(values[Math.round(clamp((time - start) / duration, 0, 1) * last)].toPrecision(3))}`;
  });
  pen.fillText(readings.join("     "), 4, 12);
  pen.fillRect(across(time), 15, 1, height);
}
