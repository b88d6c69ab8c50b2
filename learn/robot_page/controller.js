// Runs the program that program.py makes of a controller's ONNX graph. It needs solver.js.

const unpack = (text, Type) => new Type(bytesOf(text).buffer);

const ELEMENTWISE = {
  Abs: Math.abs,
  Add: (a, b) => a + b,
  Clip: (a, low, high) => Math.min(Math.max(a, low), high),
  Cos: Math.cos,
  Div: (a, b) => a / b,
  Equal: (a, b) => a === b,
  Exp: Math.exp,
  Floor: Math.floor,
  Greater: (a, b) => a > b,
  Max: (a, b) => Math.max(a, b),
  Min: (a, b) => Math.min(a, b),
  Mul: (a, b) => a * b,
  Neg: (a) => -a,
  Relu: (a) => Math.max(a, 0),
  Sigmoid: (a) => 1 / (1 + Math.exp(-a)),
  Sin: Math.sin,
  Softplus: (a) => Math.max(a, 0) + Math.log1p(Math.exp(-Math.abs(a))),
  Sub: (a, b) => a - b,
  Where: (condition, yes, no) => (condition ? yes : no),
};

// Each step writes `count` numbers from the address `first` on. Its arguments are lists of addresses.
function runElementwise(memory, { kind, first, count, arguments: [a, b = a, c = a] }) {
  const apply = ELEMENTWISE[kind];
  for (let i = 0; i < count; i++) memory[first + i] = apply(memory[a[i]], memory[b[i]], memory[c[i]]);
}

function runSum(memory, { first, count, arguments: [terms] }) {
  for (let i = 0, each = terms.length / count; i < count; i++) {
    let sum = 0;
    for (let k = i * each; k < (i + 1) * each; k++) sum += memory[terms[k]];
    memory[first + i] = sum;
  }
}

// `rows` has the address at which each row of the weights begins.
function runLinear(memory, { first, count, arguments: [inputs, rows] }) {
  for (let i = 0; i < count; i++) {
    let sum = 0;
    for (let k = 0, row = rows[i]; k < inputs.length; k++) sum += memory[row + k] * memory[inputs[k]];
    memory[first + i] = sum;
  }
}

const REDUCTIONS = { Sum: runSum, Linear: runLinear };

class Controller {
  #memory;
  #steps;

  constructor({ memory, steps, inputs, outputs }) {
    Object.assign(this, { inputs, outputs });
    this.#memory = unpack(memory, Float32Array);
    this.#steps = steps.map((step) => ({ ...step, arguments: step.arguments.map((own) => unpack(own, Int32Array)) }));
  }

  // Takes the graph's inputs by name, and gives its outputs.
  run(given) {
    const memory = this.#memory;
    for (const [name, addresses] of Object.entries(this.inputs)) {
      addresses.forEach((address, i) => (memory[address] = given[name][i]));
    }
    for (const step of this.#steps) (REDUCTIONS[step.kind] ?? runElementwise)(memory, step);
    const read = ([name, addresses]) => [name, addresses.map((address) => memory[address])];
    return Object.fromEntries(Object.entries(this.outputs).map(read));
  }
}
