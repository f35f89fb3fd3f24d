// What the user does to the selected plane, as steps of edits.

import { commit, current, withStep } from "./history.js";
import { measure, withHoles } from "./loops.js";
import { boxAround, length, minus, plus, times } from "./vectors.js";
import { isReady, preview, view } from "./view.js";

/** The selection as it is now, and makers of steps that start from it. */
export function grasp() {
  const { plane, loop } = view.selected;
  const loops = view.stack.loops[plane];
  const group = loop === null ? [] : withHoles(loops, loop);
  const work = current();
  const next = (label, edits) =>
    withStep(work, { label, planes: [plane], edits: edits.map((edit) => ({ ...edit, plane })) });
  const mapGroup = (change) =>
    loops.map((points, i) => (group.includes(i) ? points.map(change) : points));

  /** Preview `edit` on the loop and its holes, as one; `move` does the same to a point. */
  function transform(label, edit, move) {
    preview({ work: next(label, [{ ...edit, loop }]), label, loops: mapGroup(move) });
  }
  const about = (change) => {
    const { centre } = measure(loops[loop]);
    return (point) => plus(centre, change(minus(point, centre)));
  };

  return {
    loops,
    loop,
    group,
    next,
    mapGroup,
    shift(offset) {
      const label = `Move by ${Math.round((100 * length(offset)) / view.frame.size)}%`;
      transform(label, { edit: "shift", offset }, (point) => plus(point, offset));
    },
    scale(factor) {
      const label = `Scale to ${Math.round(100 * factor)}%`;
      transform(
        label,
        { edit: "scale", factor },
        about((arm) => times(arm, factor)),
      );
    },
    rotate(degrees) {
      const [cos, sin] = [Math.cos, Math.sin].map((f) => f((degrees * Math.PI) / 180));
      const turn = ([u, v]) => [cos * u - sin * v, sin * u + cos * v];
      transform(`Rotate by ${degrees}°`, { edit: "rotate", degrees }, about(turn));
    },
    reshape(changed) {
      const label = "Reshape";
      preview({ work: next(label, [{ edit: "replace", loops: changed }]), label, loops: changed });
    },
  };
}

export function insertLoop(label, outline) {
  if (!isReady()) return;
  const { next, loops } = grasp();
  commit(next(label, [{ edit: "insert", outline }]));
  view.selected = { ...view.selected, loop: loops.length };
}

export function deleteLoop() {
  if (!isReady() || view.selected.loop === null) return;
  commit(grasp().next("Delete a loop", [{ edit: "delete", loop: view.selected.loop }]));
}

/** Put a drawing where the selected loop is. One outline is given to its holes too. */
export function replaceWithDrawing(label, drawing) {
  const { next, loops, group } = grasp();
  const from = boxAround(drawing.flat());
  const fitted = (target) => {
    const { middle, sides } = boxAround(target);
    const factor = Math.max(...sides) / Math.max(...from.sides);
    const placed = drawing.map((points) =>
      points.map((p) => plus(middle, minus(p, from.middle), factor)),
    );
    return group.length ? placed.map(woundLike(target)) : placed;
  };
  const targets = (drawing.length === 1 ? group : group.slice(0, 1)).map((i) => loops[i]);
  const drawn = (group.length ? targets : [view.frame.base.loops.flat(2)]).flatMap(fitted);
  const kept = loops.filter((_, i) => !group.includes(i));
  commit(next(label, [{ edit: "replace", loops: [...drawn, ...kept] }]));
  view.selected = { ...view.selected, loop: 0 };
}

const woundLike = (target) => (points) => (measure(target).area < 0 ? points.toReversed() : points);

export function togglePin() {
  const { pins } = current();
  const { plane } = view.selected;
  const changed = pins.includes(plane) ? pins.filter((k) => k !== plane) : [...pins, plane];
  commit({ ...current(), pins: changed.sort((a, b) => a - b) });
}
