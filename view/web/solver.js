// The solver in WebAssembly, for a page, a worker or Node. native/wasm.py builds it, and packs the models that it runs.
//
//   const sim = new SurefootSimulator(await loadSolver(packedModule), packedModel, worlds);
//   sim.set(qpos, qvel, world); sim.setPush(body, wrench, world); sim.step(ctrl, substeps);
//   sim.measured("positions", world); sim.groundHeights(points); sim.getState(world); sim.setState(state, world);
//
// Each means what it does in Python's Simulator, with flat arrays. A world that is not named is the first.

function bytesOf(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

const loadSolver = (packed) => WebAssembly.compile(bytesOf(packed));

function checkNumbers(name, values, count) {
  if (values?.length !== count) throw new RangeError(`${name} has ${values?.length} numbers, but must have ${count}.`);
  if (!values.every(Number.isFinite)) throw new RangeError(`${name} must hold only finite numbers.`);
}

function checkIndex(name, value, count) {
  if (Number.isInteger(value) && value >= 0 && value < count) return;
  throw new RangeError(`${name} is ${value}, but must be a whole number from 0 to ${count - 1}.`);
}

// One instance of the module, with its own memory. Tables are typed arrays, or their bytes in base 64.
class SolverInstance {
  constructor(module, tables) {
    this.core = new WebAssembly.Instance(module).exports;
    this.core.__wasm_call_ctors();
    for (const [name, table] of Object.entries(tables)) {
      const values = typeof table === "string" ? bytesOf(table) : table;
      this.core.add_table(this.copy(new TextEncoder().encode(name)), name.length, this.copy(values), values.byteLength);
    }
  }

  // Returns their address. Memory is never given back.
  copy(values) {
    const address = this.core.reserve(values.byteLength);
    new values.constructor(this.core.memory.buffer, address, values.length).set(values);
    return address;
  }

  // A view, which holds until the next call into the module.
  floats(address, count) {
    return new Float32Array(this.core.memory.buffer, address, count);
  }

  // One world's values of a field, from a table that has a column for each world.
  column(address, stride, layout, field, world) {
    if (!Object.hasOwn(layout, field)) throw new RangeError(`${field} is none of: ${Object.keys(layout).join(", ")}.`);
    const [first, end] = layout[field];
    const table = this.floats(address, end * stride);
    return new Float32Array(end - first).map((_, row) => table[(first + row) * stride + world]);
  }
}

class SurefootSimulator {
  #solver;
  #layouts;
  #stride;
  #stateSize;
  #row;
  #control;
  #measurements;
  #isMeasured = false;
  #scan = { count: 0 };

  constructor(module, { tables, layouts, dt }, worlds = 1) {
    checkIndex("worlds - 1", worlds - 1, 2 ** 16);
    const size = (layout) => Math.max(...Object.values(layout).map(([, end]) => end));
    const [nq, nv, nu] = ["qpos", "qvel", "activation"].map((name) => layouts.state[name][1] - layouts.state[name][0]);
    Object.assign(this, { worlds, dt, nq, nv, nu });
    [this.#solver, this.#layouts] = [new SolverInstance(module, tables), layouts];
    const { core } = this.#solver;
    this.#stride = core.create_batch(worlds);
    this.#stateSize = size(layouts.state);
    this.#row = core.reserve(4 * Math.max(this.#stateSize, 6));
    this.#control = core.reserve(4 * worlds * nu);
    this.#measurements = core.reserve(4 * this.#stride * size(layouts.measurements));
    const state = new Float32Array(bytesOf(tables.state).buffer);
    for (let world = 0; world < worlds; world++) this.setState(state, world);
  }

  // Advances every world by `substeps * dt`. `ctrl` has `nu` numbers for each world in turn.
  step(ctrl, substeps = 1) {
    checkNumbers("ctrl", ctrl, this.worlds * this.nu);
    checkIndex("substeps - 1", substeps - 1, 2 ** 20);
    this.#solver.floats(this.#control, ctrl.length).set(ctrl);
    this.#solver.core.step_batch(this.#control, substeps, this.#measurements);
    this.#isMeasured = true;
  }

  // A field of Python's Measurements, as a new array.
  measured(field, world = 0) {
    checkIndex("world", world, this.worlds);
    if (!this.#isMeasured) this.#solver.core.measure_batch(this.#measurements);
    this.#isMeasured = true;
    return this.#solver.column(this.#measurements, this.#stride, this.#layouts.measurements, field, world);
  }

  // Starts a world afresh. Its quaternions must be of unit length.
  set(qpos, qvel = new Float32Array(this.nv), world = 0) {
    checkNumbers("qpos", qpos, this.nq);
    checkNumbers("qvel", qvel, this.nv);
    const state = new Float32Array(this.#stateSize);
    state.set(qpos, this.#layouts.state.qpos[0]);
    state.set(qvel, this.#layouts.state.qvel[0]);
    this.setState(state, world);
  }

  getState(world = 0) {
    checkIndex("world", world, this.worlds);
    this.#solver.core.read_state(world, this.#row);
    return this.#solver.floats(this.#row, this.#stateSize).slice();
  }

  setState(state, world = 0) {
    checkIndex("world", world, this.worlds);
    checkNumbers("state", state, this.#stateSize);
    this.#solver.floats(this.#row, state.length).set(state);
    this.#solver.core.write_state(world, this.#row);
    this.#isMeasured = false;
  }

  // A torque and then a force, in the world's frame at the body's centre of mass, until this is called again.
  setPush(body, wrench, world = 0) {
    const [first, end] = this.#layouts.parameters.push;
    checkIndex("world", world, this.worlds);
    checkNumbers("wrench", wrench, 6);
    checkIndex("body", body, (end - first) / 6);
    this.#solver.floats(this.#row, 6).set(wrench);
    this.#solver.core.write_push(world, first + 6 * body, this.#row);
  }

  // The ground's z below points. `points` has x, y and z of as many for each world in turn.
  groundHeights(points) {
    const [count, { core }] = [Math.floor(points.length / 3 / this.worlds), this.#solver];
    checkNumbers("points", points, 3 * count * this.worlds);
    if (count > this.#scan.count) {
      this.#scan = { count, points: core.reserve(8 * points.length), heights: core.reserve(4 * count * this.worlds) };
    }
    new Float64Array(core.memory.buffer, this.#scan.points, points.length).set(points);
    core.ground_heights(this.#scan.points, count, this.#scan.heights);
    return this.#solver.floats(this.#scan.heights, count * this.worlds).slice();
  }
}
