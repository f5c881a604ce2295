// Asks the runner for its latest view, again and again, and shows it.

import {draft, follow} from "./draft.js";
import {showPanel} from "./panel.js";
import {paint} from "./picture.js";
import {byId, percent, setText} from "./text.js";

let view = null, layers = [], listed = "";

const element = (tag, textContent) => Object.assign(document.createElement(tag), {textContent});

function setState(text, away, trouble = "") {
  setText(byId("state"), text);
  setText(byId("trouble"), trouble);
  document.body.classList.toggle("away", away);
}

function tally({kind, name}) {
  const counts = view.counts.find(each => each.kind === kind && each.name === name);
  if (!counts) return [];
  if (kind === "line") return [`in ${counts.in}`, `out ${counts.out}`];
  return [`${counts.occupancy} now`, `${counts.visits} ${counts.visits === 1 ? "visit" : "visits"}`];
}

function show() {
  if (!view?.picture) return;
  showPanel(view.usable, tally);
  paint(view, layers, tally);
}

// Alternately our words and the user's, whose direction must not spread to the rest.
function phrases({type, label, tracker_id, state, zone, zones, seconds, line, direction}) {
  const who = ["", label], number = tracker_id ? ` #${tracker_id}` : "";
  if (type === "crossing") return [...who, `${number} went ${direction} across `, line];
  if (type === "event" && !zones.length) return [...who, number];
  if (type === "event") return [...who, ...zones.flatMap((name, index) => [index ? ", " : `${number} in `, name])];
  if (state === "start") return [...who, `${number} entered `, zone ?? "the picture"];
  return [...who, `${number} left `, zone ?? "the picture", ` after ${seconds.toFixed(1)} s`];
}

function listEvents() {
  if (listed === JSON.stringify(view.events)) return;
  listed = JSON.stringify(view.events);
  byId("events").replaceChildren(...view.events.map(event => {
    const row = element("li"), what = element("span"), date = new Date(event.timestamp);
    const when = date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
    what.append(...phrases(event).map((text, index) => index % 2 ? element("bdi", text) : text));
    row.append(what, element("time", event.timestamp ? when : `${event.time.toFixed(1)} s`));
    return row;
  }));
}

// In order of id, so that rows keep their places.
function listActors() {
  const action = view.results.action, actors = [...action?.actors ?? []].sort((a, b) => a.tracker_id - b.tracker_id);
  byId("acting").hidden = !action;
  byId("actors").replaceChildren(...actors.map(({tracker_id, label, confidence}) => {
    const row = element("li");
    row.append(element("span", `#${tracker_id}`), element("bdi", label), element("span", percent(confidence)));
    return row;
  }));
}

function listShares() {
  byId("shares").replaceChildren(...view.legend.map(([colour, text]) => {
    const entry = Object.assign(document.createElement("span"), {textContent: text, dir: "auto"});
    entry.style.borderColor = `rgb(${colour})`;
    return entry;
  }));
}

async function decoded(type, base64) {
  if (!base64) return null;
  const picture = Object.assign(new Image(), {src: `data:image/${type};base64,${base64}`});
  await picture.decode();
  return picture;
}

async function refresh() {
  const reply = await fetch("view", {signal: AbortSignal.timeout(5000)});
  const next = await reply.json();
  [view, layers] = [next, [await decoded("jpeg", next.picture?.jpeg), await decoded("png", next.masks)]];
  const action = view.results.action;
  const doing = action && action.label + (action.confidence ? ` ${percent(action.confidence)}` : "");
  setText(byId("label"), doing ?? view.caption ?? "kinegrove");
  setText(byId("scene"), doing && view.caption || "");
  const speed = view.fps === null ? "Live" : `${view.fps.toFixed(1)} fps`;
  if (view.connected) setState(speed + (view.still ? ", still" : ""), false);
  else setState("The camera is away", true, view.trouble);
  setText(byId("present"), tally({kind: "zone", name: null}).join(", "));
  listActors();
  listEvents();
  listShares();
  if (view.drawing) follow(view.drawing);
  show();
  return view.connected;
}

async function watch() {
  let live = false;
  try {
    live = !document.hidden && await refresh();
  } catch {
    setState("The runner does not answer", true);
  }
  setTimeout(watch, live ? 0 : 500);
}

draft.onchange = show;
addEventListener("resize", show);
watch();
