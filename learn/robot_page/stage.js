// Keeps the robot to the clock, and the camera on it.

const SHOVE = 0.6; // m/s: the hardest push of training, by default
const PUSH_SHOWN = 1; // s
const RESTART_AFTER = 2; // s on the ground
const LONGEST_FRAME = 1; // s. A hidden tab gets no frames, and so waits
const SLOW_FRAME = 1 / 25; // s

// Without one, the processor draws, and wants few triangles.
function hasGraphicsCard() {
  const gl = document.createElement("canvas").getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  const name = gl?.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return Boolean(gl) && !/swiftshader|llvmpipe|basic render/i.test(name);
}

class Stage {
  #scene;
  #picture;
  #pointing;
  #owed = 0; // seconds that the simulation is behind the clock
  #then;
  #follow;
  #sharpness = Math.min(devicePixelRatio, 2);
  #isCoarse = !hasGraphicsCard();
  #recent = { seconds: 0, frames: 0, steps: 0 };

  constructor(module, { robot, controller, scene, ranges }) {
    [this.#scene, this.size, this.robot] = [scene, scene.size, new Robot(module, robot, controller)];
    const actions = {
      KeyX: (part("#stop").onclick = () => this.steering.stop()),
      KeyP: (part("#push").onclick = () =>
        this.shove(2 * Math.PI * Math.random(), { body: 0, point: robot.centres[0] })),
      KeyR: (part("#restart").onclick = () => this.restart()),
    };
    [this.steering, this.#pointing] = [new Steering(ranges, actions), new Pointing(part("#overlay"), this)];
    const canvas = part("#picture");
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault()); // or it is never restored
    canvas.addEventListener("webglcontextrestored", () => this.#openPicture(canvas));
    this.#openPicture(canvas);
    this.#offerStarts(robot.starts);
    this.#draw(0);
    requestAnimationFrame(this.#tick);
  }

  restart(start) {
    this.robot.restart(start);
    this.#follow = null;
  }

  shove(bearing, { body, point }) {
    this.robot.shove(body, point, scaled(polar(bearing, 0), SHOVE));
  }

  #openPicture(canvas) {
    const gl = canvas.getContext("webgl2", { alpha: false, antialias: !this.#isCoarse });
    this.#picture = gl && new Picture(gl, this.#scene);
    if (!gl)
      part("#problem").textContent = "This browser has no WebGL 2, so the robot is sketched, and no terrain shows.";
  }

  #offerStarts(starts) {
    const choice = part("#start");
    for (const kind of new Set(starts.map((own) => own.kind))) {
      starts.forEach(
        (own, value) => own.kind === kind && add(choice, "option", `${kind}, level ${own.level}`, { value }),
      );
    }
    choice.value = starts.findIndex(({ level }) => level === Math.ceil(starts.at(-1).level / 3));
    choice.parentElement.hidden = starts.length === 1;
    choice.onchange = () => this.restart(starts[choice.value]);
    choice.onchange();
  }

  #tick = (now) => {
    const [{ robot }, { command }] = [this, this.steering];
    const [seconds, before] = [Math.min((now - (this.#then ?? now)) / 1000, LONGEST_FRAME), robot.steps];
    this.#then = now;
    const began = performance.now();
    for (this.#owed += seconds; this.#owed >= robot.dt; this.#owed -= robot.dt) {
      this.#pointing.pull();
      robot.step(command);
      if (robot.secondsDown > RESTART_AFTER) this.restart();
      if (performance.now() - began > 100) this.#owed = Math.min(this.#owed, robot.dt); // a slow machine falls behind
    }
    this.#draw(seconds);
    this.#count(seconds, robot.steps - before);
    requestAnimationFrame(this.#tick);
  };

  // Once a second it tells the speed, and gives up some sharpness if frames are slow.
  #count(seconds, steps) {
    const recent = this.#recent;
    [recent.seconds, recent.frames, recent.steps] = [recent.seconds + seconds, recent.frames + 1, recent.steps + steps];
    if (recent.seconds < 1) return;
    part("#speed").textContent = `${((recent.steps * this.robot.dt) / recent.seconds).toFixed(1)}× real time`;
    const sharper = recent.seconds / recent.frames > SLOW_FRAME ? 0.8 : 1.05;
    this.#sharpness = clamp(this.#sharpness * sharper, 0.6, Math.min(devicePixelRatio, 2));
    this.#recent = { seconds: 0, frames: 0, steps: 0 };
  }

  // The camera keeps up with the robot's travel, but takes its time over heights and turns, which shake at each step.
  #aim(root, seconds, { clientWidth, clientHeight }) {
    const [{ turn, rise, zoom }, heading] = [this.#pointing.orbit, headingOf(root)];
    const follow = (this.#follow ??= { position: root.position, heading });
    const [quick, slow] = [0.12, 0.5].map((lag) => 1 - Math.exp(-seconds / lag));
    follow.position = follow.position.map((value, i) => value + (i < 2 ? quick : slow) * (root.position[i] - value));
    follow.heading += slow * Math.atan2(Math.sin(heading - follow.heading), Math.cos(heading - follow.heading));
    return new Camera(
      follow.position,
      (3.8 * this.size) / zoom,
      follow.heading + turn,
      rise,
      clientWidth,
      clientHeight,
    );
  }

  // Between the last two steps, as the screen's rate is not the controller's.
  #draw(seconds) {
    const [{ robot, size }, share, overlay] = [this, this.#owed / this.robot.dt, part("#overlay")];
    const frames = robot.earlierFrames.map(({ position, rotation }, body) => ({
      position: mix(position, robot.frames[body].position, share),
      rotation: mix(rotation, robot.frames[body].rotation, share),
    }));
    const [root, pen] = [frames[0], prepare(overlay)];
    const camera = (this.camera = this.#aim(root, seconds, overlay));
    const placed = (shapes) => shapes.map((own) => ({ ...own, ...within(frames[own.body], own) }));
    this.shapes = placed(this.#scene.coarse);
    const shown = this.#isCoarse ? this.shapes : placed(this.#scene.fine);
    if (this.#picture) this.#picture.draw(camera, shown, this.shapes, this.#sharpness);
    else drawSketch(pen, camera, this.shapes, robot.ground);

    const over = plus(root.position, [0, 0, this.#scene.headroom]);
    drawVelocity(pen, camera, over, headingOf(root), this.steering.command, size, GREEN, 6);
    drawVelocity(pen, camera, over, headingOf(root), robot.velocity, size, BLUE, 3);
    if (robot.push && (robot.steps - robot.push.until) * robot.dt < PUSH_SHOWN) {
      drawPush(
        pen,
        camera,
        outOf(frames[robot.push.body], robot.push.point),
        robot.push.force,
        9.81 * robot.mass,
        size,
      );
    }
    this.steering.show(this.steering.command, robot.velocity);
    part("#fallen").hidden = robot.secondsDown < 0.3;
  }
}

async function main() {
  const stream = new Blob([bytesOf(PACKED)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const page = await new Response(stream).json();
  return new Stage(await loadSolver(page.module), page);
}

function complain({ message }) {
  part("#problem").textContent = `This page failed: ${message}. It needs a browser with WebAssembly SIMD.`;
}

addEventListener("error", complain);
const staged = main().catch(complain);
