// A Web Worker that trains moves, alone or in a team. It needs solver.js and ragdoll.js.
//
// Each member of a team keeps its own copy of the search, runs a part of every round, and shares its rewards.

let team;

// Gives a port's messages in order, as promises.
function inbox(port) {
  const reader = new ReadableStream({
    start: (queue) => (port.onmessage = ({ data }) => queue.enqueue(data)),
  }).getReader();
  return async () => (await reader.read()).value;
}

async function train({ move, tables }) {
  const { module, model, place, ports, inboxes } = team;
  const solver = instanceOfMove(module, model, move, tables);
  const { core } = solver;
  core.create_search();
  for (let going = true; going;) {
    const count = core.run_trials(place, ports.length + 1);
    const rewards = solver.floats(core.trial_rewards(), count);
    for (const port of ports) port.postMessage(rewards.slice());
    for (const next of inboxes) (await next()).forEach((reward, trial) => (rewards[trial] += reward));
    going = core.advance_search();
    if (place) continue;
    const best = solver.floats(core.best_parameters(), solver.parameterCount).slice();
    postMessage({ generation: core.search_generation(), reward: core.best_reward(), best, ended: !going });
  }
}

let queue = Promise.resolve(); // a member may be given the next move while it ends the last
onmessage = ({ data }) => {
  if (data.module) team = { ...data, inboxes: data.ports.map(inbox) };
  else queue = queue.then(() => train(data)).catch((error) => postMessage({ problem: String(error) }));
};
