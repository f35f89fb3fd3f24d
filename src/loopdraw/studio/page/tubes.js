// Handles and spouts, drawn in the 3D view. A tube is {path, radius, hollow}, in (u, v, height).

import { camera, project, rayThrough } from "./camera.js";
import { $, say, write } from "./dom.js";
import { toPlane, toSpace } from "./frame.js";
import { current } from "./history.js";
import { contains, distanceToLoop, isHole, largest, measure } from "./loops.js";
import { middleOf, mirror } from "./mirror.js";
import { GRIP_PIXELS, bearings } from "./picking.js";
import { clamp, distance, dot, least, length, minus, plus, times, unit } from "./vectors.js";
import { acceptDraft, dropDraft, nearestPlane, onView, preview, view, whenReady } from "./view.js";

const POINTS = 5; // of a path, each with a grip
const SPOUT_TAPER = [1.6, 1.25, 1]; // its radius from root to tip, against a handle's

export const isDrawing = () => view.tool === "handle" || view.tool === "spout";
const labelOf = (hollow) => (hollow ? "Draw a spout" : "Draw a handle");
export const tubePixel = ([u, v, height]) => project(view.frame.place([u, v], height));
const chosenRadius = () => ($("width").valueAsNumber / 200) * view.frame.size;

/** The point under `pixel` on the upright sheet through `anchor` that faces the camera. */
function onSheet(anchor, pixel) {
  const normal = view.frame.turn([...bearings().front, 0]);
  const [{ eye }, ray] = [camera.state, rayThrough(pixel)];
  const gap = dot(minus(view.frame.place(anchor.slice(0, 2), anchor[2]), eye), normal);
  return view.frame.unplace(plus(eye, ray, gap / dot(ray, normal)));
}

const outlinesAt = (height) => view.stack.loops[nearestPlane(height)].filter((x) => !isHole(x));

function isInBody([u, v, height]) {
  const [low, high] = view.stack.extent;
  return height > low && height < high && outlinesAt(height).some((x) => contains(x, [u, v]));
}

/** `point` if it is in the body, or else the nearest point just inside a wall. */
function rooted(point, radius) {
  if (isInBody(point)) return point;
  const { heights, loops, extent } = view.stack;
  const flat = point.slice(0, 2);
  const walls = loops.flatMap((own, k) => own.map((loop) => ({ loop, height: heights[k] })));
  const gap = ({ loop, height }) => Math.hypot(height - point[2], distanceToLoop(flat, loop));
  const { loop, height } = least(walls, gap);
  const wall = least(loop, (p) => distance(p, flat));
  const inside = plus(wall, unit(minus(measure(loop).centre, wall)), radius / 2);
  return [...inside, clamp(height, extent[0] + radius, extent[1] - radius)];
}

/** A root that lies deeper in, so that a spout meets the wall squarely and can be bored through. */
function sunk(point, radius) {
  const flat = point.slice(0, 2);
  const loop = least(outlinesAt(point[2]), (each) => distanceToLoop(flat, each));
  if (!loop) return point;
  const inwards = minus(measure(loop).centre, flat);
  const depth = clamp(3 * radius - distanceToLoop(flat, loop), 0, length(inwards) / 2);
  return [...plus(flat, unit(inwards), depth), point[2]];
}

/** POINTS points at even distances along a line. */
function evenly(line) {
  const along = [0];
  for (let i = 1; i < line.length; i++) along.push(along[i - 1] + distance(line[i], line[i - 1]));
  return Array.from({ length: POINTS }, (_, n) => {
    const goal = (along.at(-1) * n) / (POINTS - 1);
    const reached = along.findIndex((gone) => gone >= goal * (1 - 1e-9));
    const i = Math.max(reached, 1);
    const share = (goal - along[i - 1]) / (along[i] - along[i - 1] || 1);
    return plus(line[i - 1], minus(line[i], line[i - 1]), share);
  });
}

/** The tube for a stroke, which may have begun or ended anywhere on the body. */
function fitted(stroke, hollow) {
  const radius = chosenRadius();
  const [first, last] = [
    stroke.findIndex((p) => !isInBody(p)),
    stroke.findLastIndex((p) => !isInBody(p)),
  ];
  if (first < 0) return null;
  const line = stroke.slice(Math.max(first - 1, 0), last + 2);
  if (hollow && isInBody(line.at(-1)) && !isInBody(line[0])) line.reverse();
  const ends = [rooted(line[0], radius), hollow ? line.at(-1) : rooted(line.at(-1), radius)];
  const path = evenly([ends[0], ...line, ends[1]]);
  if (hollow) path[0] = sunk(path[0], radius);
  return distance(path[0], path[POINTS >> 1]) > radius ? { path, radius, hollow } : null;
}

function stepOf({ path, radius, hollow }) {
  const twin = mirror() && path.map(mirror().point);
  const isApart = twin?.some((point, i) => distance(point, path[i]) > 2 * radius);
  const edits = (isApart ? [path, twin] : [path]).map((points) => ({
    edit: "tube",
    path: points.map((point) => toSpace(view.frame.axis, point)),
    radius: hollow ? SPOUT_TAPER.map((share) => share * radius) : radius,
    hollow,
  }));
  const planes = [...new Set(path.map((point) => nearestPlane(point[2])))].sort((a, b) => a - b);
  return { label: labelOf(hollow), planes, edits };
}

/** The tubes that no other edit follows, so they can be changed; each with its step's `index`. */
export function openTubes() {
  if (!isDrawing()) return [];
  const { steps } = view.work;
  const first = steps.findLastIndex(({ edits }) => edits[0]?.edit !== "tube") + 1;
  return steps.slice(first).map(({ edits: [{ path, radius, hollow = false }] }, i) => ({
    index: first + i,
    path: path.map((point) => toPlane(view.frame.axis, point)),
    radius: Array.isArray(radius) ? radius[0] / SPOUT_TAPER[0] : radius,
    hollow,
  }));
}

export function tubeGripAt(pixel) {
  const all = openTubes().flatMap((tube) =>
    tube.path.map((point, grip) => ({ tube, point, grip })),
  );
  return least(all, ({ point }) => distance(tubePixel(point), pixel), GRIP_PIXELS);
}

function revision(tube) {
  const steps = current().steps.with(tube.index, stepOf(tube));
  return { label: steps[tube.index].label, work: { ...current(), steps }, tube };
}

/** Drag a grip. Its neighbours come part of the way, unless they are rooted. */
function dragGrip({ tube, point, grip }, origin) {
  const isRoot = (i) => i === 0 || (i === tube.path.length - 1 && !tube.hollow);
  const share = (i) => (i === grip ? 1 : Math.abs(i - grip) === 1 && !isRoot(i) ? 0.55 : 0);
  const move = (pixel) => {
    const travel = minus(onSheet(point, pixel), onSheet(point, origin));
    const path = tube.path.map((each, i) => plus(each, travel, share(i)));
    preview({ label: "Reshape the tube", tube: { ...tube, path } });
  };
  const end = () => {
    const path = view.draft?.tube.path;
    if (!path || distance(tubePixel(path[grip]), tubePixel(point)) < 4) return dropDraft();
    const held = isRoot(grip) ? rooted(path[grip], tube.radius) : path[grip];
    const root = tube.hollow && grip === 0 ? sunk(held, tube.radius) : held;
    acceptDraft(revision({ ...tube, path: path.with(grip, root) }));
  };
  return { move, end, cancel: dropDraft };
}

function draw(origin, hollow) {
  const { stack } = view;
  const rough = onSheet([...middleOf(stack), stack.heights[0]], origin);
  const outlines = outlinesAt(rough[2]);
  const middle = outlines.length ? measure(outlines[largest(outlines)]).centre : rough.slice(0, 2);
  const anchor = [...middle, rough[2]];
  const stroke = [onSheet(anchor, origin)];
  let last = origin;
  const move = (pixel) => {
    // Points close together, so that the wall is found even in a quick stroke.
    const count = Math.ceil(distance(pixel, last) / 4);
    for (let i = 1; i <= count; i++) {
      stroke.push(onSheet(anchor, plus(last, times(minus(pixel, last), i / count))));
    }
    last = pixel;
    preview({ label: labelOf(hollow), tube: { path: stroke, radius: chosenRadius(), hollow } });
  };
  const end = (hasMoved) => {
    const tube = hasMoved && fitted(stroke, hollow);
    if (tube) return acceptDraft({ ...stepOf(tube), tube });
    dropDraft();
    say(`Press on the shape, and draw out past its side${hollow ? "" : " and back"}.`);
  };
  return { move, end, cancel: dropDraft };
}

/** Drag the grip at `pixel`, or else draw a new tube from there. */
export function dragTube(pixel) {
  const found = tubeGripAt(pixel);
  return found ? dragGrip(found, pixel) : draw(pixel, view.tool === "spout");
}

onView(() => ($("width").parentElement.hidden = !isDrawing()));
$("width").oninput = () => write("width-value", `${$("width").value}%`);
$("width").onchange = () =>
  whenReady(() => {
    const newest = openTubes().at(-1);
    if (newest) acceptDraft(revision({ ...newest, radius: chosenRadius() }));
  });
