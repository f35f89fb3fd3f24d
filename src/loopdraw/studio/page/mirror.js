// The mirror, which holds the axis and runs through the middle of most planes.

import { settings } from "./history.js";
import { mostLike, radiusOf } from "./loops.js";
import { boxAround } from "./vectors.js";
import { view } from "./view.js";

const middles = new WeakMap(); // by stack

/** The median middle of a stack's planes, which a handle on one side does not move. */
export function middleOf(stack) {
  if (!middles.has(stack)) {
    const filled = stack.loops.filter((loops) => loops.length);
    const each = filled.map((loops) => boxAround(loops.flat()).middle);
    const median = (i) => each.map((point) => point[i]).sort((a, b) => a - b)[each.length >> 1];
    middles.set(stack, [median(0) ?? 0, median(1) ?? 0]);
  }
  return middles.get(stack);
}

/** The mirror that is switched on, if any: it negates the coordinate with the index `normal`. */
export function mirror() {
  const normal = { u: 0, v: 1 }[settings.mirror];
  if (normal === undefined) return null;
  const middle = middleOf(view.stack)[normal];
  const point = (values) => values.with(normal, 2 * middle - values[normal]);
  const loop = (points) => points.map(point).reverse();
  return {
    normal,
    middle,
    point,
    loop,
    direction: (values) => values.with(normal, -values[normal]),
    /** The index of the loop that mirrors one of `loops`: maybe itself, maybe none. */
    twin: (loops, index) =>
      mostLike(loops, loop(loops[index]), Math.max(radiusOf(loops[index]), view.frame.size / 25)),
  };
}
