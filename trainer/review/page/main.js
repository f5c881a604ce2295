// Joins the list, the editor and training, and saves each decision before the next is taken.

import {get, post} from "./api.js";
import {byId, counted, make, showLines} from "./dom.js";
import {Editor, lead} from "./editor.js";
import {Frame} from "./frame.js";
import {List} from "./list.js";
import {Player} from "./player.js";
import {Training} from "./training.js";

const CLASS_KEYS = [..."1234567890"];
const undos = [];
let library, classes = [], queue = Promise.resolve();

const report = error => byId("error").textContent = error.message;
// Keys that come while the disk is busy wait their turn.
const inTurn = step => queue = queue.then(step).catch(report);

const list = new List(item => inTurn(() => open(item)));
// What is typed after a drag is a name, but for a first digit, which is a class's key.
function askName() {
  byId("name").focus();
  byId("name").unasked = true;
}
const editor = new Editor({save: change => inTurn(() => save(change())), askName, error: report});
const frame = new Frame({save: change => correct(change)});
const isFrame = () => list.current?.type === "frame";
const training = new Training({
  change: showModels,
  show: (id, time) => inTurn(() => open(list.items.find(item => item.id === id), Math.max(time - 1, 0))),
});

function showModels() {
  const {model, state} = training.status, before = byId("which").value;
  byId("which").hidden = !(model && library?.model);
  if (byId("which").hidden) byId("which").value = model ? "new" : "old";
  byId("events").hidden = !(model || library?.model || list.current?.type);
  byId("train").textContent = state === "running" ? "Training…" : model && !training.outdated ? "See results" : library?.model ? "Train again" : "Train";
  byId("training-title").textContent = library?.model ? "Train again" : "Train";
  if (byId("which").value !== before) editor.rescan();
}

function showClasses(names) {
  if (JSON.stringify(names) === JSON.stringify(classes)) return;
  classes = names;
  showButtons("classes", classes, name);
}

function showButtons(id, labels, act) {
  byId(id).replaceChildren(...labels.map((label, n) => make("button", {onclick: () => act(label)},
    make("bdi", {}, label), ...(n < CLASS_KEYS.length ? [make("kbd", {}, CLASS_KEYS[n])] : []))));
}

async function load() {
  library = await get("/library");
  list.load(library.items, library.ranges);
  showClasses(library.classes);
  byId("model").textContent = library.model ?? "";
  byId("lacks-data").hidden = !library.lacks_data;
  showLines(byId("problems"), "unusable file", library.problems);
  byId("train").hidden = list.items.every(item => item.type === "frame");
  if (!list.items.includes(list.current)) await open(list.shown[0]);
  else if (isFrame()) frame.adopt(await get(`/frames/${list.current.id}`));
  else editor.refresh();
}

async function open(item, time) {
  byId("error").textContent = "";
  list.select(item);
  showModels();
  document.querySelector("main").classList.toggle("frame", isFrame());
  if (isFrame()) {
    await editor.open(null);
    await frame.open(item);
    return showButtons("categories", frame.classes, label => correct(() => frame.naming(label)));
  }
  frame.item = null;
  await editor.open(item, library.segment_seconds, time);
  const next = item?.type && list.following();
  if (next?.type && next.type !== "frame") {
    setTimeout(() => item === list.current && get(`/items/${next.id}`)
      .then(({event}) => Player.prepare(next.id, lead(event), library.segment_seconds)).catch(() => {}), 400);
  }
}

function adopt(standing) {
  const item = list.items.find(each => each.id === standing.id);
  if (item.type === "frame") {
    Object.assign(item, standing.summary);
    if (item === frame.item) frame.adopt(standing);
  } else {
    item.ranges = standing.ranges;
    showClasses(standing.classes);
    if (!isFrame()) editor.refresh(standing.added);
  }
  list.draw();
  return item;
}

// After a refusal, the page shows what is really on the disk.
async function send(path, body) {
  try {
    const reply = await post(path, body);
    byId("error").textContent = "";
    if (reply.undo) undos.push(reply.undo);
    byId("undo").disabled = !undos.length;
    training.outdated = true;
    showModels();
    return reply;
  } catch (error) {
    await get(`/${isFrame() ? "frames" : "items"}/${list.current.id}`).then(adopt, () => {});
    throw new Error(`Not saved. ${error.message}`);
  }
}

async function save(change) {
  if (!change) return false;
  const reply = await send(`/items/${editor.item.id}/ranges`, change);
  adopt(reply);
  return true;
}

const name = label => inTurn(async () => {
  const wasEvent = editor.chosen?.type || (editor.chosen?.draft && editor.item.type);
  if (!await save(editor.naming(label)) || !wasEvent) return;
  if (!editor.item.type) return editor.nextEvent(true);
  if (list.following()) return open(list.following());
  byId("hint").textContent += " That was the last: now train again.";
});

const correct = asked => inTurn(async () => {
  const change = asked();
  if (!change) return;
  const reply = await send(`/frames/${frame.item.id}/boxes`, change);
  adopt(reply);
  if (change.everywhere) {
    await load();
    byId("hint").textContent = `Removed ${counted(reply.removed, "object")} in that place. Undo brings them back.`;
  }
  if (!change.checked) return;
  if (list.following()) await open(list.following());
  else byId("hint").textContent = "That was the last. Now run kinegrove train detector on this folder.";
});

const undo = () => inTurn(async () => {
  if (!undos.length) return;
  const token = undos.pop();
  byId("undo").disabled = !undos.length;
  const item = adopt(await send("/undo", {token}));
  if (item !== list.current) await open(item);
  if (isFrame()) await load();
});

const remove = () => inTurn(() => save(editor.removal()));
const move = step => inTurn(() => list.neighbour(step) && open(list.neighbour(step)));
const step = seconds => editor.player.seek(editor.player.time + seconds, true);

const unbox = () => correct(() => frame.removal(false));

const KEYS = {u: undo, arrowdown: () => move(1), j: () => move(1), arrowup: () => move(-1), k: () => move(-1)};
const FRAME_KEYS = {
  ...KEYS, r: () => correct(() => ({checked: true})), w: unbox, delete: unbox, backspace: unbox,
  a: () => correct(() => frame.removal(true)), d: () => correct(() => frame.chosen && frame.naming(frame.chosen.label, true)),
  e: () => frame.nextBox(), escape: () => frame.choose(null),
  ...Object.fromEntries(CLASS_KEYS.map((key, n) => [key, () => correct(() => frame.classes[n] && frame.naming(frame.classes[n]))])),
};
const VIDEO_KEYS = {
  ...KEYS, r: () => name(undefined), w: () => name("background"), n: () => byId("name").focus(),
  delete: remove, backspace: remove, escape: () => editor.choose(null), e: () => inTurn(() => editor.nextEvent()),
  i: () => editor.mark("start"), o: () => editor.mark("end"), " ": () => editor.player.toggle(),
  arrowleft: event => step(event.shiftKey ? -5 : -0.2), arrowright: event => step(event.shiftKey ? 5 : 0.2),
  "+": () => editor.timeline.zoom(1 / 2), "=": () => editor.timeline.zoom(1 / 2), "-": () => editor.timeline.zoom(2),
  ...Object.fromEntries(CLASS_KEYS.map((key, n) => [key, () => classes[n] && name(classes[n])])),
};

document.onkeydown = event => {
  const key = event.key.toLowerCase(), modified = event.ctrlKey || event.metaKey || event.altKey;
  if (training.open || event.target.matches("#name") || (key === " " && event.target.matches("button:focus-visible"))) return;
  if (event.target.matches("select") && (key.length > 1 || key === " ")) return;
  const act = modified ? key === "z" && !event.altKey && !event.shiftKey && undo : (isFrame() ? FRAME_KEYS : VIDEO_KEYS)[key];
  if (!act) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) act(event);  // A key that is held down must not mark clips unseen.
};

byId("name").onblur = ({target}) => target.unasked = false;
byId("name").onkeydown = event => {
  const {key, target, isComposing} = event;
  if (target.unasked && !target.value && classes[CLASS_KEYS.indexOf(key)]) {
    event.preventDefault();
    name(classes[CLASS_KEYS.indexOf(key)]);
    return target.blur();
  }
  if (isComposing || !["Enter", "Escape"].includes(key)) return;
  if (key === "Enter" && target.value.trim()) name(target.value.trim());
  target.value = "";
  target.blur();
};
document.onclick = ({detail, target}) => detail && target.closest("button")?.blur();  // So that Space still plays.
Object.entries({
  checked: FRAME_KEYS.r, unbox, "unbox-all": FRAME_KEYS.a, doubtful: FRAME_KEYS.d,
  right: VIDEO_KEYS.r, wrong: VIDEO_KEYS.w, undo, remove, "next-event": VIDEO_KEYS.e, rest: () => inTurn(() => save(editor.rest())),
  error: () => byId("error").textContent = "",
}).forEach(([id, act]) => byId(id).onclick = act);
byId("which").onchange = ({target}) => { target.blur(); editor.rescan(); };
document.onvisibilitychange = () => document.hidden || inTurn(load);  // Another tab, or the runner, may have been busy.
inTurn(load);
