// Surefoot's player of a moves file, for a page, a worker or Node. `surefoot moves --player` wrote it.
//
//   const moves = await SurefootMoves.load(parsedFile);
//   const ragdoll = moves.play("walk");
//   ragdoll.step(); ragdoll.capsules; ragdoll.measured("qpos"); ragdoll.shove([250, 0, 0]); ragdoll.restart();
globalThis.SurefootMoves = (() => {
"use strict";
{{ source("solver.js", "ragdoll.js") }}

const KNOWN = {{ known | tojson }};
let compiled;

// The same text, whatever the order of the fields.
const canonical = (value) =>
  JSON.stringify(value, (_, own) => (own?.constructor === Object ? Object.entries(own).sort() : own));

async function load(file) {
  if (file?.format !== KNOWN.format) throw new Error(`The format is not "${KNOWN.format}". Pass the parsed JSON.`);
  if (file.version !== KNOWN.version) {
    throw new Error(`The file has version ${file.version}, but this player reads version ${KNOWN.version}.`);
  }
  const { bodies, friction } = file.rig;
  if (canonical({ bodies, friction }) !== canonical(KNOWN.rig)) {
    throw new Error("The file's rig has been changed, but this player simulates only the built-in ragdoll.");
  }
  const module = await (compiled ??= loadSolver(KNOWN.module));
  const names = Object.keys(file.moves);
  function play(name) {
    if (!names.includes(name)) throw new RangeError(`There is no move "${name}" among: ${names.join(", ")}.`);
    const move = file.moves[name];
    if (!Object.hasOwn(KNOWN.models, move.solver) || !["simple", "balance"].includes(move.controller)) {
      throw new Error(`"${name}" has an unknown solver or controller: "${move.solver}", "${move.controller}".`);
    }
    return new Ragdoll(module, KNOWN.models[move.solver], bodies, move);
  }
  return { names, play };
}

return { load };
})();
