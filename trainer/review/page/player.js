// Plays a video from the segments that the server encodes, and draws boxes on it.

import {ask} from "./api.js";
import {byId, clamp, clock} from "./dom.js";

const Source = window.MediaSource ?? window.ManagedMediaSource;
const CODECS = {h264: 'video/mp4; codecs="avc1.42c01f"', vp9: 'video/mp4; codecs="vp09.00.31.08"'};
const CODEC = Object.keys(CODECS).find(name => Source.isTypeSupported(CODECS[name]));
const AHEAD = 2;  // Segments.
const BOX_LASTS = 0.3;  // Seconds.
const once = (target, name) => new Promise(resolve => target.addEventListener(name, resolve, {once: true}));

export class Player {
  seconds = 0;
  loop = null;  // A start and an end to repeat.
  events = [];  // Those whose boxes are drawn.
  chosen = null;  // The one whose actor stands out.
  #video = document.querySelector("video");
  #stream = null;
  #drawn = [];  // What the boxes on show depend on.

  constructor(onTime, onError) {
    this.onError = onError;
    this.#video.disableRemotePlayback = true;
    byId("play").onclick = byId("screen").onclick = () => this.toggle();
    byId("seek").oninput = event => this.seek(Number(event.target.value), true);
    const tick = () => {
      if (this.#stream) this.#turn(onTime);
      requestAnimationFrame(tick);
    };
    tick();
  }

  get time() { return this.#stream?.buffer ? this.#video.currentTime : this.#stream?.wanted ?? 0; }

  // The first segments of what is likely to be played next. The server keeps them.
  static prepare(id, time, length) {
    const first = Math.floor(time / length);
    return Promise.all([first, first + 1].map(part => ask(`/items/${id}/segments/${part}.${CODEC}`).then(r => r.blob())));
  }

  async open(id, size, length, time) {
    this.close();
    const source = new Source(), stream = this.#stream = {id, length, source, wanted: time};
    const scale = 960 / Math.max(...size);
    Object.assign(byId("boxes"), {width: size[0] * scale, height: size[1] * scale});
    this.#video.src = URL.createObjectURL(source);
    await once(source, "sourceopen");
    if (stream !== this.#stream) return;
    source.duration = 48 * 3600;  // The player stops at the true end, which a raw stream does not tell beforehand.
    stream.buffer = source.addSourceBuffer(CODECS[CODEC]);
    this.#video.currentTime = stream.wanted;
    this.#feed(stream);
  }

  close() {
    this.#stream = null;
    URL.revokeObjectURL(this.#video.src);
    this.#video.removeAttribute("src");
    this.#video.load();
    byId("boxes").width += 0;
    byId("clock").textContent = "";
  }

  play() {
    if (this.time >= this.seconds - 0.05) this.seek(0);
    this.#video.play().catch(() => {});  // It is refused when another video is opened first.
  }

  pause() { this.#video.pause(); }

  toggle() { this.#video.paused ? this.play() : this.pause(); }

  seek(time, freely = false) {
    if (!this.#stream) return;
    if (freely) this.loop = null;
    this.#video.currentTime = this.#stream.wanted = clamp(time, 0, this.seconds);
  }

  #turn(onTime) {
    const end = Math.min(this.loop?.[1] ?? Infinity, this.seconds);
    if (!this.#video.paused && this.time >= end) this.loop ? this.seek(this.loop[0]) : this.pause();
    this.#feed(this.#stream);
    const words = [this.#video.paused ? "Play" : "Pause", `${clock(Math.min(this.time, this.seconds))} / ${clock(this.seconds)}`];
    ["play", "clock"].map(byId).forEach((each, n) => each.textContent === words[n] || (each.textContent = words[n]));
    Object.assign(byId("seek"), {max: this.seconds, value: this.time});
    // Drawing the same again would have the browser paint a paused video sixty times a second.
    const {clientWidth, clientHeight} = byId("boxes");
    const state = [this.#stream, this.time, this.chosen, this.events, clientWidth, clientHeight];
    if (state.some((each, n) => each !== this.#drawn[n])) this.#draw();
    this.#drawn = state;
    onTime(this.time);
  }

  // The browser drops old segments as it needs room.
  #holds(stream, part) {
    const {buffered} = stream.buffer, middle = (part + 0.5) * stream.length;
    return Array.from({length: buffered.length}, (_, n) => n).some(n => buffered.start(n) < middle && middle < buffered.end(n));
  }

  async #feed(stream) {
    if (!stream.buffer || stream.busy || stream.source.readyState === "closed") return;
    const now = Math.floor(this.time / stream.length), last = Math.floor((this.seconds + 0.5) / stream.length);
    const part = Array.from({length: AHEAD + 1}, (_, n) => now + n).find(n => n <= last && !this.#holds(stream, n));
    if (part === undefined) return;
    stream.busy = true;
    try {
      const bytes = await (await ask(`/items/${stream.id}/segments/${part}.${CODEC}`)).arrayBuffer();
      if (stream !== this.#stream) return;
      stream.buffer.timestampOffset = part * stream.length;
      stream.buffer.appendBuffer(bytes);
      await once(stream.buffer, "updateend");
      stream.busy = false;
    } catch (error) {
      if (stream === this.#stream) this.onError(error);
      setTimeout(() => stream.busy = false, 2000);
    }
  }

  // The chosen event's actor is shown also before it is first seen, dashed, so that the eye is already on it.
  #draw() {
    const canvas = byId("boxes"), pen = canvas.getContext("2d"), {time, chosen} = this, nearest = new Map();
    for (const event of this.events) {
      if (event !== chosen && !(event.boxes[0]?.[0] - BOX_LASTS < time && time < event.boxes.at(-1)[0] + BOX_LASTS)) continue;
      for (const box of event.boxes) {
        const away = Math.abs(box[0] - time), [, number] = box, meant = number === chosen?.tracker_id;
        if ((away < BOX_LASTS || meant) && !(nearest.get(number)?.away <= away)) nearest.set(number, {away, box, meant});
      }
    }
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const unit = Math.max(canvas.width / canvas.clientWidth, canvas.height / canvas.clientHeight);
    pen.font = `${14 * unit}px system-ui`;
    pen.textBaseline = "top";
    if (chosen?.points?.length) {  // Of its zone or line.
      Object.assign(pen, {strokeStyle: "#6fd08c", lineWidth: 2 * unit}).setLineDash([]);
      pen.beginPath();
      for (const [x, y] of [...chosen.points, chosen.points[0]]) pen.lineTo(x * canvas.width, y * canvas.height);
      pen.stroke();
    }
    for (const {away, box, meant} of [...nearest.values()].sort((a, b) => a.meant - b.meant)) {
      if (away >= BOX_LASTS && !(chosen.background[0] - 1 < time && time < chosen.end + 1)) continue;
      const [left, top, right, bottom] = box.slice(3).map((side, n) => side * (n % 2 ? canvas.height : canvas.width));
      const name = meant ? `${chosen.label}?` : box[2];
      pen.setLineDash(away < BOX_LASTS ? [] : [6 * unit, 6 * unit]);
      pen.strokeStyle = pen.fillStyle = meant ? "#ffc857" : "#5aa0f0";
      pen.lineWidth = (meant ? 3 : 1.5) * unit;
      pen.strokeRect(left, top, right - left, bottom - top);
      const width = pen.measureText(name).width + 8 * unit, height = 19 * unit;
      const x = clamp(left, 0, canvas.width - width), y = Math.max(top - height, 0);
      pen.fillRect(x, y, width, height);
      pen.fillStyle = "#000";
      pen.fillText(name, x + 4 * unit, y + 3 * unit);
    }
  }
}
