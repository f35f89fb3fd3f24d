// Which loop or grip is under the pointer.

import { camera, project, rayThrough } from "./camera.js";
import { areSame } from "./dom.js";
import { distanceToLoop, isHole, largest, measure, rayLength } from "./loops.js";
import { jointCentre } from "./selection.js";
import { distance, dot, least, length, minus, plus, times, unit } from "./vectors.js";
import { WHOLE_PLANE, selectedLoops, view } from "./view.js";

export const GRIP_PIXELS = 12; // how far a press may miss a grip
const SURFACE_PIXELS = 4; // and the surface

export const onScreen = (point, plane, rise = 0) =>
  project(view.frame.place(point, view.stack.heights[plane] + rise));

/** The nearest (u, v, height) of the surface under a pixel, if there is any. */
function spotUnder(pixel) {
  const { points: p, triangles } = view.shape;
  const way = unit(rayThrough(pixel));
  const across = unit([way[2], 0, -way[0]]);
  const above = [way[1] * across[2], way[2] * across[0] - way[0] * across[2], -way[1] * across[0]];
  // In these coordinates the ray is the third axis, and a triangle is hit if it covers (0, 0).
  const [x, y, z] = [across, above, way].map((direction) => {
    const [a, b, c] = view.frame.turnBack(direction);
    const [values, start] = [new Float32Array(p.length / 4), dot(camera.state.eye, direction)];
    for (let i = 0; i < values.length; i++) {
      values[i] = p[4 * i] * a + p[4 * i + 1] * b + p[4 * i + 2] * c - start;
    }
    return values;
  });
  let nearest = Infinity;
  for (let i = 0; i < triangles.length; i += 3) {
    const a = triangles[i],
      b = triangles[i + 1],
      c = triangles[i + 2];
    const wa = x[b] * y[c] - y[b] * x[c],
      wb = x[c] * y[a] - y[c] * x[a],
      wc = x[a] * y[b] - y[a] * x[b];
    if (wa * wb < 0 || wb * wc < 0 || wa * wc < 0) continue;
    const depth = (wa * z[a] + wb * z[b] + wc * z[c]) / (wa + wb + wc);
    if (depth > 0 && depth < nearest) nearest = depth;
  }
  return nearest < Infinity ? view.frame.unplace(plus(camera.state.eye, way, nearest)) : null;
}

let last = { asked: [] }; // a press asks again what the hover before it did

/** The same, but a thin leg or the very edge may be missed by a little. */
export function spotAt([x, y]) {
  const asked = [x, y, view.shape, camera.state];
  if (!areSame(asked, last.asked)) {
    const nearby = [
      [x, y],
      [x - SURFACE_PIXELS, y],
      [x + SURFACE_PIXELS, y],
      [x, y - SURFACE_PIXELS],
      [x, y + SURFACE_PIXELS],
    ];
    last = { asked, spot: nearby.reduce((found, pixel) => found ?? spotUnder(pixel), null) };
  }
  return last.spot;
}

/** The {plane, loop, points} nearest to the surface under a pixel, and the spot that it is `at`. */
export function loopAt(pixel) {
  const { stack, frame } = view;
  const spot = spotAt(pixel);
  if (!spot) return null;
  const at = spot.slice(0, 2);
  const rise = (plane) => Math.abs(stack.heights[plane] - spot[2]);
  const filled = [...stack.loops.keys()].filter((plane) => stack.loops[plane].length);
  const closest = rise(least(filled, rise));
  const near = filled
    .filter((plane) => rise(plane) <= closest + frame.size / 30)
    .flatMap((plane) => stack.loops[plane].map((points, loop) => ({ plane, loop, points, at })));
  return least(near, (item) => Math.hypot(rise(item.plane), distanceToLoop(at, item.points)));
}

/** In the planes, as (u, v): the way to the camera, and the way across the screen. */
export function bearings() {
  const inPlane = (direction) => view.frame.turnBack(direction).slice(0, 2);
  const { back, up } = camera.state;
  const front = unit(length(inPlane(back)) > 0.05 ? inPlane(back) : times(inPlane(up), -1));
  return { front, side: [-front[1], front[0]] };
}

/** The selected loops, without their holes, and the centre that they move about. */
export function selectedOutlines() {
  const [{ loop }, loops] = [view.selected, selectedLoops()];
  if (loop !== WHOLE_PLANE && !loops[loop]) return null;
  return loop === WHOLE_PLANE
    ? { outlines: loops.filter((each) => !isHole(each)), centre: jointCentre(loops) }
    : { outlines: [loops[loop]], centre: measure(loops[loop]).centre };
}

const farthest = (direction, outlines) => least(outlines.flat(), (point) => -dot(point, direction));

/** How far `outlines` go from `centre` in a direction. */
export const extentFrom = (centre, direction, outlines) =>
  dot(minus(farthest(direction, outlines), centre), direction);

/** Where `outlines` end in a direction: straight out from `centre`, unless they are thin there. */
function tipOf(centre, direction, outlines) {
  const straight = Math.max(...outlines.map((loop) => rayLength(centre, direction, loop)));
  const isThin = straight < 0.6 * extentFrom(centre, direction, outlines);
  return isThin ? farthest(direction, outlines) : plus(centre, direction, straight);
}

/** The grips of the selection: {tool, pixel, anchor}, the anchor being on its outline. */
export function grips() {
  const chosen = ["move", "scale", "rotate"].includes(view.tool) && selectedOutlines();
  if (!chosen) return [];
  const { centre, outlines } = chosen;
  const { plane } = view.selected;
  const { front, side } = bearings();
  const grip = (tool, way, point, gap) => {
    const anchor = onScreen(point, plane);
    const outwards = minus(onScreen(plus(point, way, view.frame.size / 100), plane), anchor);
    return { tool, anchor, pixel: plus(anchor, unit(outwards), gap) };
  };
  const ahead = Math.max(...outlines.map((loop) => rayLength(centre, front, loop)));
  return [
    ...[side, times(side, -1)].map((way) => grip("scale", way, tipOf(centre, way, outlines), 20)),
    grip("rotate", front, plus(centre, front, ahead), 26),
  ];
}

export const gripAt = (pixel) =>
  least(grips(), (grip) => distance(grip.pixel, pixel), GRIP_PIXELS + 2);

let profile = {};

/** The two sides of the profile: for each plane's largest loop, {plane, loop, centre, arm}. */
export function profileSides() {
  const { stack } = view;
  if (profile.stack === stack && profile.camera === camera.state) return profile.sides;
  const sides = [1, -1].map((sign) =>
    stack.loops.flatMap((loops, plane) => {
      const [loop, way] = [largest(loops), times(bearings().side, sign)];
      if (loop === undefined) return [];
      const { centre } = measure(loops[loop]);
      return [{ plane, loop, centre, arm: times(way, rayLength(centre, way, loops[loop])) }];
    }),
  );
  profile = { stack, camera: camera.state, sides };
  return sides;
}

export const profilePixel = ({ plane, centre, arm }, factor = 1) =>
  onScreen(plus(centre, arm, factor), plane);

export const profilePointAt = (pixel) =>
  least(profileSides().flat(), (point) => distance(profilePixel(point), pixel), 2 * GRIP_PIXELS);

/** Whether the solid's side at an edge of a loop looks towards the camera. */
export function facesCamera([a, b], plane) {
  const outwards = view.frame.turn([b[1] - a[1], a[0] - b[0], 0]);
  return dot(outwards, minus(camera.state.eye, view.frame.place(a, view.stack.heights[plane]))) > 0;
}
