// A mouse or a finger on the picture: drawing a shape, choosing one, and moving it or its corners.

import {commit, draft, revert} from "./draft.js";

const REACH = {mouse: 10, pen: 14, touch: 22};  // Pixels of the page within which a press takes hold.
const SLIP = 6;  // A press that moves no farther is a tap, and corners that near are one.

export const hand = {
  sketch: null,  // The shape being drawn, which is not yet among the draft's.
  cursor: null,  // Where its next point would go.
  chosen: -1,  // The index of the shape that shows its handles.
};
let canvas, press = null;

export const isPolygon = ({kind}) => kind === "zone" || kind === "ignore";
export const rectangle = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
export const corners = ({kind, points}) => kind === "region" ? rectangle(...points) : points;
const sides = points => points.map((point, index) => [point, points[(index + 1) % points.length]]);
const onPage = ([x, y]) => [x * canvas.clientWidth, y * canvas.clientHeight];
const apart = (a, b) => Math.hypot(...onPage([a[0] - b[0], a[1] - b[1]]));

// The handles that add a corner, as its index and place. A short side has none, or it would hide those at its ends.
export function middles(shape) {
  return sides(isPolygon(shape) ? shape.points : []).flatMap(([a, b], index) =>
    apart(a, b) < 3 * REACH.touch ? [] : [[index + 1, [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2]]]);
}

// What is being drawn, with the point under the pointer. A polygon that starts with a drag is a rectangle.
export function sketched() {
  const {sketch, cursor} = hand;
  if (!sketch || !cursor) return sketch;
  if (!press?.moved || sketch.points.length) return {...sketch, points: [...sketch.points, cursor]};
  return {...sketch, points: isPolygon(sketch) ? rectangle(press.start, cursor) : [press.start, cursor]};
}

export function begin(kind) {
  Object.assign(hand, {sketch: kind && {kind, name: "", points: []}, cursor: null, chosen: -1});
}

export function finish(shape = hand.sketch) {
  if (shape.kind === "region") draft.shapes = draft.shapes.filter(({kind}) => kind !== "region");
  if (shape.kind === "zone" || shape.kind === "line") {
    let number = 1;
    while (draft.shapes.some(({name}) => name === shape.kind + number)) number += 1;
    shape.name = shape.kind + number;
  }
  draft.shapes.push(shape);
  commit();
  begin(null);
  hand.chosen = draft.shapes.indexOf(shape);
}

// The nearest whole pixel of the frame, within it.
function snapped(point) {
  const [height, width] = draft.runner.size;
  return [width, height].map((side, axis) => Math.round(side * Math.min(1, Math.max(0, point[axis]))) / side);
}

function pointOf({clientX, clientY}) {
  const {left, top, width, height} = canvas.getBoundingClientRect();
  return snapped([(clientX - left) / width, (clientY - top) / height]);
}

function fromOutline(shape, point) {
  const [x, y] = onPage(point);
  return Math.min(...sides(corners(shape).map(onPage)).map(([[ax, ay], [bx, by]]) => {
    const [dx, dy] = [bx - ax, by - ay];
    const along = Math.min(1, Math.max(0, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1)));
    return Math.hypot(x - ax - along * dx, y - ay - along * dy);
  }));
}

function contains(shape, [x, y]) {
  const crossed = ([[ax, ay], [bx, by]]) => ay > y !== by > y && x < ax + (y - ay) * (bx - ax) / (by - ay);
  return isPolygon(shape) && sides(shape.points).filter(crossed).length % 2 === 1;
}

function nearest(distances, reach) {
  const least = Math.min(...distances);
  return least <= reach ? distances.indexOf(least) : -1;
}

function shapeAt(point, reach) {
  const index = nearest(draft.shapes.map(shape => fromOutline(shape, point)), reach);
  return index >= 0 ? index : draft.shapes.findLastIndex(shape => contains(shape, point));
}

// What a drag from `point` does to the chosen shape: a function from the way dragged to its new points, or null.
function grip(point, reach) {
  const shape = draft.shapes[hand.chosen];
  if (!shape) return null;
  const own = corners(shape), added = middles(shape), handles = [...own, ...added.map(([, place]) => place)];
  const index = nearest(handles.map(handle => apart(handle, point)), reach);
  const shifted = ([x, y], [dx, dy]) => snapped([x + dx, y + dy]);
  if (index >= own.length) return way => own.toSpliced(added[index - own.length][0], 0, shifted(handles[index], way));
  if (index >= 0 && shape.kind === "region") return way => [own[(index + 2) % 4], shifted(own[index], way)];
  if (index >= 0) {
    const neighbours = own.length > 3 ? [own.at(index - 1), own[(index + 1) % own.length]] : [];
    return way => {
      const corner = shifted(own[index], way);
      return neighbours.some(other => apart(other, corner) <= SLIP) ? own.toSpliced(index, 1) : own.with(index, corner);
    };
  }
  if (fromOutline(shape, point) > reach && !contains(shape, point)) return null;
  const {points} = shape, room = (step, axis) => {
    const values = points.map(each => each[axis]);
    return Math.min(1 - Math.max(...values), Math.max(-Math.min(...values), step));
  };
  return way => points.map(each => shifted(each, way.map(room)));
}

function down(event) {
  if (press || event.button || !event.isPrimary || !draft.runner) return;
  document.activeElement.blur();  // A name that is being typed counts first.
  canvas.setPointerCapture(event.pointerId);
  const start = pointOf(event), reach = REACH[event.pointerType] ?? REACH.touch;
  press = {id: event.pointerId, start, reach, moved: false, grip: grip(start, reach)};
  if (!press.grip && !hand.sketch && event.pointerType === "mouse") {
    hand.chosen = shapeAt(start, reach);
    press.grip = grip(start, reach);
  }
  hand.cursor = start;
  draft.held = true;
}

function move(event) {
  if (!draft.runner || press && event.pointerId !== press.id) return;
  const point = hand.cursor = pointOf(event);
  if (!press) return;
  press.moved ||= apart(point, press.start) > (hand.sketch ? press.reach / 2 : SLIP / 2);
  if (press.moved && press.grip && draft.shapes[hand.chosen]) {
    draft.shapes[hand.chosen].points = press.grip(point.map((value, axis) => value - press.start[axis]));
  }
}

function up(event) {
  if (event.pointerId !== press?.id) return;
  move(event);
  const {sketch, cursor} = hand, {moved, reach} = press, shape = sketched();
  if (!sketch) {
    if (moved) commit();
    else hand.chosen = shapeAt(cursor, reach);
  } else if (!sketch.points.length) {
    if (moved) finish(shape);
    else sketch.points.push(cursor);
  } else {
    // A double click ends a polygon, and so does its first corner.
    const repeated = apart(cursor, sketch.points.at(-1)) <= SLIP, closed = apart(cursor, sketch.points[0]) <= reach;
    if (sketch.points.length > 2 && (repeated || closed)) finish();
    else if (!repeated && !isPolygon(sketch)) finish(shape);
    else if (!repeated) sketch.points.push(cursor);
  }
  release();
}

// The browser has taken the gesture, to scroll or zoom.
function cancel(event) {
  if (event.pointerId !== press?.id) return;
  revert();
  release();
}

function release() {
  press = hand.cursor = null;
  draft.held = false;
}

export function listen(picture) {
  canvas = picture;
  // Chromium takes a quick drag for a fling even where nothing may scroll, and spends the next tap on stopping it.
  canvas.addEventListener("touchmove", event => {
    if (event.touches.length === 1 && (hand.sketch || press?.grip)) event.preventDefault();
  }, {passive: false});
  const leave = () => { if (!press) hand.cursor = null; };
  for (const [type, handle] of Object.entries({down, move, up, cancel, leave})) {
    canvas.addEventListener(`pointer${type}`, event => {
      handle(event);
      if (hand.sketch || press || type !== "move") draft.onchange();
    });
  }
}
