// A ragdoll that performs one move of a moves file. It needs solver.js. docs/moves.md describes its use.

// Loads a move into an instance of the module. `model` is the ragdoll's, for the move's solver.
function instanceOfMove(module, model, move, moreTables = {}) {
  const { layouts, tables } = model;
  const [poses, stance] = [move.poses, move.stance].map((rows) => rows.flat());
  const rows = Math.max(move.poses.length, 2);
  checkNumbers("poses", poses, rows * (layouts.state.qpos[1] - layouts.state.qpos[0]));
  checkNumbers("stance", stance, rows * 2);
  const clip = { poses: Float64Array.from(poses), stance: Float64Array.from(stance) };
  const solver = new SolverInstance(module, { ...tables, ...clip, ...moreTables });
  const { stiffness = 0, damping = 0, most = 0, harness = 0 } = move.assist ?? {};
  solver.parameterCount = solver.core.create_move(
    move.loop,
    move.controller === "balance",
    stiffness,
    damping,
    most,
    harness,
  );
  return solver;
}

// Each capsule's ends in the world, and its radius.
function placeCapsules(bodies, positions, rotations) {
  return bodies.map(({ capsule: { ends, radius } }, body) => {
    const along = (end, row) => end.reduce((sum, value, i) => sum + value * rotations[9 * body + 3 * row + i], 0);
    return { radius, ends: ends.map((end) => [0, 1, 2].map((row) => positions[3 * body + row] + along(end, row))) };
  });
}

class Ragdoll {
  #solver;
  #model;
  #bodies;
  #move;
  #parameters;
  steps = 0;

  constructor(module, model, bodies, move) {
    [this.#model, this.#bodies, this.#move] = [model, bodies, move];
    this.#solver = instanceOfMove(module, model, move);
    this.#parameters = this.#solver.core.reserve(4 * this.#solver.parameterCount);
    this.restart();
  }

  // In a frame's pose and at its speeds. It takes the move's parameters as they are now.
  restart(frame = 0) {
    const { poses, controller, parameters } = this.#move;
    const values = this.#model.parameterNames[controller].flatMap((name) => [parameters[name]].flat(Infinity));
    checkIndex("frame", frame, poses.length);
    checkNumbers("parameters", values, this.#solver.parameterCount);
    this.#solver.floats(this.#parameters, values.length).set(values);
    this.#solver.core.start_move(frame, this.#parameters);
    this.shove([0, 0, 0]);
    this.steps = frame;
  }

  // Advances it by a thirtieth of a second.
  step() {
    this.#solver.core.step_move();
    this.steps++;
  }

  // Pushes the trunk with a force in newtons, until the next call.
  shove(force) {
    checkNumbers("force", force, 3);
    this.#solver.core.shove(...force);
  }

  // A field of Python's Measurements, as a new flat array.
  measured(field) {
    const { core } = this.#solver;
    return this.#solver.column(
      core.move_measurements(),
      core.move_stride(),
      this.#model.layouts.measurements,
      field,
      0,
    );
  }

  get capsules() {
    return placeCapsules(this.#bodies, this.measured("positions"), this.measured("rotations"));
  }

  get fallen() {
    return Boolean(this.#solver.core.is_down());
  }
}
