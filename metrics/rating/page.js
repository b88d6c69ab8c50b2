// Asks for one deliberate vote on each pair. page.html supplies ADDRESS.

const WATCH = 1; // s on the screen before a pair takes a vote: longer than a double click
const KEYS = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "neither" };
const NAMES = { left: "Left", right: "Right", neither: "Cannot tell" };

const player = new SurefootPlayer(part("#player"), [], { height: "max(200px, 100vh - 270px)", overlay: false });
const votes = [...part("#votes").children];
const mine = JSON.parse(sessionStorage.getItem(ADDRESS) ?? "[]"); // the pairs that this tab answered, for undoing
let [key, watched, waiting] = [null, 0, false];

const isOpen = () => key !== null && watched >= WATCH && !waiting;

function tell(text, className = "") {
  Object.assign(part("#notice"), { textContent: text, className });
}

// Gives the server's reply, or nothing if it failed. The next pair appears only once the answer is on the disk.
async function send(query, failure) {
  waiting = true;
  try {
    const response = await fetch(`${ADDRESS}?${query}`, { method: "POST" }).catch(() => null);
    if (!response) throw new Error("Is surefoot rate still running?");
    if (!response.ok) throw new Error("The command was started again: reload this page.");
    const reply = await response.json();
    if (reply.error) throw new Error(reply.error);
    show(reply);
    return reply;
  } catch (error) {
    tell(`${failure} ${error.message}`, "problem");
  } finally {
    waiting = false;
  }
}

function show({ panels, prompt, answered, total, ...question }) {
  [key, watched] = [question.key, 0];
  part("#count").textContent = `${Math.min(answered + 1, total)} of ${total}`;
  Object.assign(part("progress"), { max: total, value: answered });
  part("#prompt").textContent = prompt;
  [part("#question").hidden, part("#end").hidden] = [key === null, key !== null];
  document.activeElement.blur(); // or Enter would press the same button for the next pair
  player.load(panels);
  player.play();
}

async function vote(choice) {
  if (waiting || key === null) return;
  if (!isOpen()) return tell("Not counted: watch this pair first.");
  const pair = key;
  const reply = await send(`${pair}=${choice}`, "That answer was not saved.");
  if (!reply) return;
  if (reply.earlier) {
    const stands = `That pair was already answered "${NAMES[reply.earlier]}", in another tab, and that answer stands.`;
    return tell(`${stands} Undo it there to change it.`, "problem");
  }
  mine.push(pair);
  sessionStorage.setItem(ADDRESS, JSON.stringify(mine));
  tell(`Saved: ${NAMES[choice]}.`);
}

async function undo() {
  if (waiting || !mine.length || !(await send(`${mine.at(-1)}=undo`, "Nothing was undone."))) return;
  mine.pop();
  sessionStorage.setItem(ADDRESS, JSON.stringify(mine));
  tell("Your answer to this pair was taken back.");
}

// A hidden tab gets no frames, so its pair is not counted as watched.
function tick(before) {
  requestAnimationFrame((now) => {
    watched += Math.min(now - (before ?? now), 250) / 1000;
    for (const button of votes) button.disabled = !isOpen();
    part("#undo").disabled = !mine.length;
    tick(now);
  });
}

// Space never presses a button, and a held key acts once. The slider and the menu keep their arrows.
function press(event) {
  const action =
    { " ": () => player.toggle(), Backspace: undo }[event.key] ?? (KEYS[event.key] && (() => vote(KEYS[event.key])));
  if (event.key === "Enter" && event.repeat) event.preventDefault();
  if (!action || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.composedPath()[0].matches(KEYS[event.key] ? "input, select" : "select")) return;
  event.preventDefault();
  if (event.type === "keydown" && !event.repeat) action();
}

addEventListener("keydown", press);
addEventListener("keyup", press);
for (const button of votes) button.onclick = ({ detail }) => detail < 2 && vote(button.value);
part("#undo").onclick = ({ detail }) => detail < 2 && undo();
tick();
send("", "No pair could be loaded.");
