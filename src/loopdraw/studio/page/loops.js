// What pointing at loops and drawing them needs to know.

import { distance, distanceToSegment, dot, least, minus, plus } from "./vectors.js";

export const edges = (loop) => loop.map((point, i) => [point, loop[(i + 1) % loop.length]]);

export const distanceToLoop = (point, loop) =>
  edges(loop).reduce((best, [a, b]) => Math.min(best, distanceToSegment(point, a, b)), Infinity);

const measured = new WeakMap(); // loops never change

/** The signed area of a loop, and the centre that edits scale and turn it about. */
export function measure(loop) {
  if (measured.has(loop)) return measured.get(loop);
  let [area, moment] = [0, [0, 0]];
  for (const [a, b] of edges(loop.map((point) => minus(point, loop[0])))) {
    const part = (a[0] * b[1] - a[1] * b[0]) / 2;
    [area, moment] = [area + part, plus(moment, plus(a, b), part / 3)];
  }
  measured.set(loop, { area, centre: plus(loop[0], moment, 1 / (area || 1)) });
  return measured.get(loop);
}

/** The values of u at which a loop passes `v`. */
const crossings = (loop, v) =>
  edges(loop)
    .filter(([a, b]) => a[1] > v !== b[1] > v)
    .map(([a, b]) => a[0] + ((v - a[1]) * (b[0] - a[0])) / (b[1] - a[1]));

export const contains = (loop, [u, v]) =>
  crossings(loop, v).filter((at) => at > u).length % 2 === 1;

/** How far from `origin` a loop lies at most, in a unit `direction`. */
export function rayLength(origin, direction, loop) {
  const across = [-direction[1], direction[0]];
  const local = loop.map((point) =>
    [direction, across].map((way) => dot(minus(point, origin), way)),
  );
  return Math.max(0, ...crossings(local, 0));
}

const fivePointsOf = (loop) => [0, 1, 2, 3, 4].map((i) => loop[Math.floor((i * loop.length) / 5)]);

/** The indices of a loop and, if it is an outline, of the holes in it. */
export function withHoles(loops, index) {
  const outline = loops[index];
  const { area } = measure(outline);
  const isItsHole = (loop) =>
    measure(loop).area < 0 &&
    -measure(loop).area < area &&
    fivePointsOf(loop).filter((point) => contains(outline, point)).length > 2;
  return [index, ...[...loops.keys()].filter((i) => isItsHole(loops[i]))];
}

export const radiusOf = (loop) => Math.sqrt(Math.abs(measure(loop).area) / Math.PI);
export const isHole = (loop) => measure(loop).area < 0;
export const isSolidAt = (loops, point) =>
  loops.filter((loop) => contains(loop, point)).length % 2 === 1;

/** The index of the largest outline, if there is any. */
export const largest = (loops) => least(loops.keys(), (i) => -measure(loops[i]).area, 0);

/** The index of the loop that is most like `sought` in place and size, within `limit`. */
export function mostLike(loops, sought, limit = Infinity) {
  const [{ centre }, radius] = [measure(sought), radiusOf(sought)];
  const gap = (i) =>
    distance(measure(loops[i]).centre, centre) + Math.abs(radiusOf(loops[i]) - radius);
  const alike = [...loops.keys()].filter((i) => isHole(loops[i]) === isHole(sought));
  return least(alike, gap, limit);
}

/** A point that lies in one of the `loops`, and in no smaller outline. */
export function pointIn(loops, index) {
  const loop = loops[index];
  const { centre, area } = measure(loop);
  const isInner = (other) => measure(other).area > 0 && measure(other).area < area;
  const isTaken = loops.some((other) => contains(other, centre) && isInner(other));
  if (contains(loop, centre) && !isTaken) return centre;
  const [first, second] = crossings(loop, centre[1]).sort((a, b) => a - b);
  return second === undefined ? loop[0] : [first + (second - first) / 20, centre[1]];
}
