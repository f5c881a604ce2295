// The dialog that trains a model, shows it beside the old one, and exports it.

import {get, post} from "./api.js";
import {byId, clock, counted, make, showLines} from "./dom.js";

const COLUMNS = {found: ["Found", 1], missed: ["Missed", -1], false_alarms: ["False", -1], unchecked: ["Not marked", 0]};
const MOST_MISTAKES = 20;

function table(scores, comparable) {
  const keys = Object.keys(COLUMNS).filter(key => key !== "unchecked" || scores.old?.[key] || scores.new[key]);
  const row = (name, own) => make("tr", {}, make("th", {}, name), ...keys.map(key => {
    const gain = comparable && own === scores.new ? COLUMNS[key][1] * (own[key] - scores.old[key]) : 0;
    return make("td", {className: gain > 0 ? "better" : gain < 0 ? "worse" : ""}, own[key].toLocaleString("en"));
  }));
  return make("table", {},
    make("thead", {}, make("tr", {}, make("th", {}, "Events"), ...keys.map(key => make("th", {}, COLUMNS[key][0])))),
    make("tbody", {}, ...(scores.old ? [row("Old", scores.old)] : []), row("New", scores.new)));
}

export class Training {
  status = {};
  #dialog = byId("training");

  // `on` has change, and show, which opens a video at a time.
  constructor(on) {
    this.on = on;
    const start = () => this.#follow(post("/training"));
    byId("train").onclick = () => {
      this.#dialog.showModal();
      if (this.outdated || this.status.state !== "done") start();
    };
    byId("again").onclick = start;
    byId("export").onclick = () => this.#follow(post("/export", {model: this.status.model}));
    byId("stop").onclick = () => this.#follow(post("/training/stop"));
    byId("close").onclick = () => this.#dialog.close();
    this.#follow(get("/training"));
  }

  get open() { return this.#dialog.open; }

  async #follow(request) {
    clearTimeout(this.timer);
    try {
      const status = await request;
      if (status.state === "running" && this.status.state !== "running") this.outdated = false;
      this.#show(this.status = status);
      if (status.state === "running") this.timer = setTimeout(() => this.#follow(get("/training")), 400);
      this.on.change();
    } catch (error) {
      byId("failure").textContent = error.message;
      byId("again").hidden = false;
    }
  }

  #show({state, stage, share, seconds, error, warnings, scores, saved, videos}) {
    const running = state === "running", bar = this.#dialog.querySelector("progress");
    byId("stage").textContent = running ? `${clock(seconds, 0)} · ${stage}. You can close this and go on marking.` : "";
    bar.hidden = !running;
    share === null ? bar.removeAttribute("value") : bar.value = share;
    byId("failure").textContent = error;
    showLines(byId("warnings"), "warning", warnings);
    byId("scores").replaceChildren(...(scores ? this.#sections(scores, videos) : []));
    byId("saved").textContent = saved ? `Saved as ${saved}. No other model was changed. Give this one to kinegrove run with --model.` : "";
    byId("again").hidden = running;
    byId("stop").hidden = !running;
    byId("export").hidden = state !== "done" || Boolean(saved);
  }

  #sections({unseen, reviewed, held_out: heldOut}, videos) {
    const section = (id, title, words, ...rest) => make("section", {id}, make("h3", {}, title), make("p", {}, words), ...rest);
    const sections = [];
    if (unseen) {
      const what = unseen.whole_recordings ? "recordings" : "parts of one recording";
      const unchecked = unseen.old.unchecked || unseen.new.unchecked ? " Events that you have not marked count neither way." : "";
      sections.push(section("unseen", `On ${what} that neither learned from`,
        `Your labels on ${counted(unseen.new.recordings, "video")} were parted in two, and each half was scored by a new model trained without it.${unchecked}`,
        table(unseen, true)));
    } else if (reviewed) {
      sections.push(section("untested", "No fair comparison yet",
        "That needs labels at two separate times, in recordings that the old model did not learn from. Mark a few more events, right ones too."));
    }
    if (reviewed) {
      const mistakes = reviewed.new.mistakes.slice(0, MOST_MISTAKES).map(({kind, label, path, time}) => {
        const words = `${kind} ${label} at ${clock(time)} in ${path.split(/[\\/]/).at(-1)}`;
        const onclick = event => { event.preventDefault(); this.#dialog.close(); this.on.show(videos[path], time); };
        return make("li", {}, videos[path] ? make("a", {href: "#", onclick}, words) : words);
      });
      sections.push(section("reviewed", "On all that you marked", "The new model has learned these, so this shows only whether your corrections took.",
        table(reviewed, true), make("ul", {}, ...mistakes)));
    }
    sections.push(heldOut.new
      ? section("held-out", heldOut.old ? "On each one's own training data" : "On the new model's data", "Each recording was scored by a smaller model that never saw it.", table(heldOut, false))
      : section("held-out", "Its accuracy is not known", "Nothing could be held out. Label each class at two or more times, best in different videos."));
    return sections;
  }
}
