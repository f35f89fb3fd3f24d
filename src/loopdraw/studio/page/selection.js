// The selection, in the terms that edits use.

import { current, settings } from "./history.js";
import { isHole, measure, pointIn, withHoles } from "./loops.js";
import { mirror } from "./mirror.js";
import { plus, times } from "./vectors.js";
import { WHOLE_PLANE, pinnedPlanes, view } from "./view.js";

const USUAL_REACH = 0.25; // of the shape's length
const FURNITURE = /chair|sofa/;

export function following() {
  const chosen = settings.follow ?? (FURNITURE.test(current().model) ? "family" : "near");
  return chosen === "family" && !view.shape.hasFamily ? "near" : chosen;
}

export const reachShare = () => settings.reach ?? USUAL_REACH;
export const reachLength = () => reachShare() * (view.stack.extent[1] - view.stack.extent[0]);

/** The fields that put an edit on a plane, and keep it from the pinned ones. */
export function placeOn(plane) {
  const { heights } = view.stack;
  const keep = pinnedPlanes().map((k) => ({ edit: "pin", height: heights[k] }));
  return { height: heights[plane], keep };
}

/** The centre of area of several loops, less their holes. */
export function jointCentre(loops) {
  const measures = loops.map(measure);
  const total = measures.reduce((sum, { area }) => sum + area, 0);
  const moment = measures.reduce((sum, { area, centre }) => plus(sum, centre, area), [0, 0]);
  return times(moment, 1 / total);
}

function target(loops, loop) {
  if (loop === WHOLE_PLANE) {
    return { name: {}, group: [...loops.keys()], centre: jointCentre(loops) };
  }
  const name = isHole(loops[loop]) ? { loop } : { at: pointIn(loops, loop) };
  return { name, group: withHoles(loops, loop), centre: measure(loops[loop]).centre };
}

/**
 * The selected {plane, loops, targets, isOwnTwin, lacksTwin}. The targets are the selection and any
 * twin of it in the mirror, each as the `name` that edits know it by, its `group` of loops, and its
 * `centre`.
 */
export function selection() {
  const { plane, loop } = view.selected;
  const loops = view.stack.loops[plane];
  if (loop !== WHOLE_PLANE && !loops[loop]) return { plane, loops, targets: [] };
  const twin = mirror() && (loop === WHOLE_PLANE ? loop : mirror().twin(loops, loop));
  const targets = [...new Set([loop, twin ?? loop])].map((each) => target(loops, each));
  return { plane, loops, targets, isOwnTwin: twin === loop, lacksTwin: twin === undefined };
}

/** The `amount` of a move for each target: any of {offset, factor, degrees}. */
export function amountsFor({ targets, isOwnTwin }, amount) {
  const { offset, degrees } = amount;
  if (isOwnTwin && offset) return [{ offset: offset.with(mirror().normal, 0) }];
  if (targets.length < 2) return [amount];
  if (offset) return [amount, { offset: mirror().direction(offset) }];
  return [amount, degrees ? { degrees: -degrees } : amount];
}

/** The edits that move the targets by their `amounts`. */
export function moveEdits({ plane, targets }, amounts) {
  // The family would move each twin along with the other, and so both twice.
  const follow = following() === "family" && targets.length > 1 ? "part" : following();
  return amounts.map((amount, i) => ({
    edit: amount.offset ? "shift" : amount.factor ? "scale" : "rotate",
    ...placeOn(plane),
    ...targets[i].name,
    ...amount,
    follow,
    reach: reachLength(),
  }));
}
