// Trains moves in Web Workers, with one worker to a core.

// The shortest decimal that gives a single-precision number back.
function shortest(value) {
  for (let digits = 1; ; digits++) {
    const text = Number(value.toPrecision(digits));
    if (Math.fround(text) === value || digits === 9) return text;
  }
}

// A vector of parameters, in the arrays of a moves file.
function unflatten(vector, like, names) {
  let next = 0;
  const fill = (array) => array.map((item) => (Array.isArray(item) ? fill(item) : shortest(vector[next++])));
  return Object.fromEntries(names.map((name) => [name, fill(like[name])]));
}

// Every worker of a team has a port to each of the others.
function startTeam(script, size, module, model) {
  const ports = Array.from({ length: size }, () => []);
  for (let first = 0; first < size; first++) {
    for (let second = 0; second < first; second++) {
      const { port1, port2 } = new MessageChannel();
      ports[first].push(port1);
      ports[second].push(port2);
    }
  }
  return ports.map((own, place) => {
    const worker = new Worker(script);
    worker.postMessage({ module, model, place, ports: own }, own);
    return worker;
  });
}

// The searches are those that packing.py packs. Each one's `rewards` and `move.parameters` change as it goes.
// Returns `stop`, and the promise `ended`, which gives whether every search ran to its end.
function startTraining(script, module, model, searches, onProgress) {
  const cores = navigator.hardwareConcurrency || 1;
  const size = clamp(Math.floor(cores / searches.length), 1, Math.min(...searches.map((own) => own.mostWorkers)));
  const teams = searches.slice(0, Math.floor(cores / size)).map(() => startTeam(script, size, module, model));
  const waiting = searches.toSorted((a, b) => b.steps * b.generations - a.steps * a.generations);

  const follow = (team, search) =>
    new Promise((resolve, reject) => {
      const { move, tables, rewards } = search;
      for (const worker of team) {
        worker.onerror = (event) => reject(new Error(event.message ?? "a worker could not start"));
        worker.onmessage = ({ data: { problem, generation, reward, best, ended } }) => {
          if (problem) return reject(new Error(problem));
          if (reward !== rewards.at(-1)) {
            move.parameters = unflatten(best, move.parameters, model.parameterNames[move.controller]);
          }
          rewards[generation] = reward;
          onProgress();
          if (ended) resolve();
        };
        worker.postMessage({ move, tables });
      }
    });
  const work = async (team) => {
    while (waiting.length) await follow(team, waiting.shift());
  };
  let stop;
  const stopped = new Promise((resolve) => (stop = () => resolve(false)));
  const ended = Promise.race([Promise.all(teams.map(work)).then(() => true), stopped]);
  return { stop, ended: ended.finally(() => teams.flat().forEach((worker) => worker.terminate())) };
}
