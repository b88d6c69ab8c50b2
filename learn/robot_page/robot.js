// The robot in the solver, under its controller and the pushes on it. It needs controller.js and vectors.js.

const PUSH_SECONDS = 0.1; // as the task's pushes last
const SMOOTHING = 0.3; // s over which the real velocity is averaged, since it sways with each step

class Robot {
  #about;
  #controller;
  #state;

  constructor(module, about, program) {
    [this.#about, this.#controller] = [about, new Controller(program)];
    this.sim = new SurefootSimulator(module, about.model);
    [this.dt, this.mass, this.steps] = [about.substeps * this.sim.dt, about.mass, 0];
    this.restart(about.starts[0]);
  }

  restart(start = this.start) {
    this.start = start;
    this.sim.set(start.qpos);
    this.#state = this.#controller.inputs.state.map(() => 0);
    this.velocity = [0, 0, 0]; // forward, left and turn, as a command is
    this.push = null; // a `force` on a `body`, at a `point` of its frame, `until` a step
    this.secondsDown = 0;
    this.#measure();
    this.earlierFrames = this.frames;
  }

  // A force that would give the whole robot this much more velocity.
  shove(body, point, velocity) {
    const steps = Math.max(1, Math.round(PUSH_SECONDS / this.dt));
    this.push = { body, point, force: scaled(velocity, this.mass / (steps * this.dt)), until: this.steps + steps };
  }

  step(command) {
    const [{ sim }, { angles, speeds, substeps }] = [this, this.#about];
    const [qpos, qvel] = [sim.measured("qpos"), sim.measured("qvel")];
    const { joint_targets, next_state } = this.#controller.run({
      angular_velocity: qvel.slice(3, 6),
      gravity: scaled(this.frames[0].rotation.slice(6), -1),
      command,
      joint_positions: angles.map((i) => qpos[i]),
      joint_velocities: speeds.map((i) => qvel[i]),
      state: this.#state,
    });
    const push = this.steps < this.push?.until ? this.push : null;
    if (push) sim.setPush(push.body, this.#wrench(push));
    sim.step(joint_targets, substeps);
    if (push) sim.setPush(push.body, [0, 0, 0, 0, 0, 0]);
    [this.#state, this.earlierFrames] = [next_state, this.frames];
    this.steps++;
    this.#measure();
  }

  #wrench({ body, point, force }) {
    return [...cross(turned(this.frames[body].rotation, minus(point, this.#about.centres[body])), force), ...force];
  }

  #measure() {
    const [positions, rotations, [x, y], spins, [diverged]] = [
      "positions",
      "rotations",
      "centre_velocity",
      "angular_velocities",
      "diverged",
    ].map((field) => [...this.sim.measured(field)]);
    this.frames = this.#about.centres.map((_, body) => ({
      position: positions.slice(3 * body, 3 * body + 3),
      rotation: rotations.slice(9 * body, 9 * body + 9),
    }));
    const [root] = this.frames;
    const [cosine, sine] = polar(headingOf(root), 0);
    const now = [cosine * x + sine * y, cosine * y - sine * x, spins[2]];
    this.velocity = mix(this.velocity, now, Math.min(1, this.dt / SMOOTHING));
    [this.ground] = this.sim.groundHeights(root.position);
    const isDown = diverged || root.rotation[8] < 0.5 || root.position[2] - this.ground < 0.45 * this.#about.height;
    this.secondsDown = isDown ? this.secondsDown + this.dt : 0;
  }
}
