// What the user does to the selected plane, as steps of edits.

import { ask } from "./api.js";
import { commit, current } from "./history.js";
import { contains, isHole, isSolidAt, measure, radiusOf } from "./loops.js";
import { mirror } from "./mirror.js";
import { influenceAround } from "./reach.js";
import { amountsFor, moveEdits, placeOn, reachLength, selection } from "./selection.js";
import { boxAround, clamp, distance, least, length, minus, plus, times } from "./vectors.js";
import { WHOLE_PLANE, acceptDraft, makeDraft, nearestPlane, planeOfPin } from "./view.js";
import { preview, select, view, whenReady } from "./view.js";

const SOFT_REACH = 0.5; // of the loop's radius
const percent = (share) => `${(100 * share).toFixed(share < 0.01 ? 1 : 0)}%`;

function moved(point, centre, { offset = [0, 0], factor = 1, degrees = 0 }) {
  const [cos, sin] = [Math.cos, Math.sin].map((f) => factor * f((degrees * Math.PI) / 180));
  const [u, v] = minus(point, centre);
  return plus(plus(centre, offset), [cos * u - sin * v, sin * u + cos * v]);
}

/** Preview a move of the `held` selection by an {offset}, a {factor} or {degrees}. */
export function move(held, amount) {
  const amounts = amountsFor(held, amount);
  const { offset, factor, degrees } = amounts[0];
  const label = offset
    ? `Move by ${percent(length(offset) / view.frame.size)}`
    : factor
      ? `Scale to ${percent(factor)}`
      : `Rotate by ${degrees}°`;
  const loops = held.loops.map((points, i) => {
    const k = held.targets.findIndex(({ group }) => group.includes(i));
    return k < 0 ? points : points.map((p) => moved(p, held.targets[k].centre, amounts[k]));
  });
  const isNone = offset ? !length(offset) : factor === 1 || degrees === 0;
  const edits = isNone ? [] : moveEdits(held, amounts);
  preview({ label, planes: [held.plane], edits, loops, amounts });
}

/** A function that previews pulling one `point` of the selected loop by an offset. */
export function pulling(held, point, isSoft) {
  const { plane, loops, targets } = held;
  const reach = (isSoft ? SOFT_REACH : 1e-6) * radiusOf(loops[targets[0].group[0]]);
  const share = (gap) => Math.exp(-((gap / reach) ** 2));
  const spots = mirror() ? [point, mirror().point(point)] : [point];
  const [influence, twin] = spots.map((spot) => influenceAround(plane, spot, share));
  const field = { ...view.shape, influence, twin };
  const pulled = targets.flatMap(({ group }) => group);
  // Near the mirror, the two pulls overlap and must not add up.
  const scale = 1 / (1 + (mirror() ? share(distance(...spots)) : 0));
  return (travel) => {
    const offset = times(travel, scale);
    const offsets = mirror() ? [offset, mirror().direction(offset)] : [offset];
    const pull = (p) =>
      spots.reduce((q, spot, k) => plus(q, offsets[k], share(distance(p, spot))), p);
    const changed = loops.map((points, i) => (pulled.includes(i) ? points.map(pull) : points));
    const edits = length(offset) ? [replacing(plane, changed)] : [];
    const amounts = offsets.map((each) => ({ offset: each }));
    preview({ label: "Reshape", planes: [plane], edits, loops: changed, field, amounts });
  };
}

const replacing = (plane, loops) => ({
  edit: "replace",
  ...placeOn(plane),
  loops,
  reach: reachLength(),
});

/** The heights that a stretch at `plane` lengthens: those within reach before it. */
export function stretchedRange(plane) {
  const low = Math.max(view.stack.extent[0], view.stack.heights[plane] - reachLength());
  return [low, Math.min(low + reachLength(), view.stack.extent[1])];
}

/** Preview a stretch that takes `plane` farther along the axis by `travel`. */
export function stretch(plane, travel) {
  const { heights } = view.stack;
  const [low, high] = stretchedRange(plane);
  const factor = clamp(Math.round(100 * (1 + travel / (high - low))) / 100, 0.2, 8);
  preview({
    label: `Stretch to ${percent(factor)}`,
    planes: [...heights.keys()].filter((k) => heights[k] >= low && heights[k] <= high),
    edits: factor === 1 ? [] : [{ edit: "stretch", height: [low, high], factor }],
    stretch: [low, high, factor],
    rise: (factor - 1) * (heights[plane] - low),
  });
}

export function insertLoop(label, drawn) {
  const { plane, loops } = selection();
  const isWound = isHole(drawn) === drawn.every((point) => isSolidAt(loops, point));
  const outline = isWound ? drawn : drawn.toReversed();
  const twin = mirror()?.loop(outline);
  const outlines = twin && !contains(outline, measure(twin).centre) ? [outline, twin] : [outline];
  const edits = outlines.map((each) => ({ edit: "insert", ...placeOn(plane), outline: each }));
  view.selected = { plane, loop: loops.length };
  acceptDraft({ label, planes: [plane], edits, loops: [...loops, ...outlines] });
}

/** Where a handle has merged with the body, only the spot that was clicked tells them apart. */
async function selectClickedPart() {
  const { work, selected, stack } = view;
  if (!selected.at || selected.loop === WHOLE_PLANE) return;
  if (isHole(stack.loops[selected.plane][selected.loop])) return;
  const part = await ask("part", { work, height: stack.heights[selected.plane], at: selected.at });
  if (!distance(part.at, selected.at)) return;
  const plane = nearestPlane(part.height);
  const loops = stack.loops[plane];
  const gap = (i) => distance(measure(loops[i]).centre, part.at);
  select(plane, least(loops.keys(), gap));
}

/** Delete the selected loop with its part. Nothing is then selected, so nothing more goes. */
export const deleteLoop = () =>
  whenReady(
    () =>
      selection().targets.length &&
      makeDraft("Delete", async () => {
        await selectClickedPart();
        const { plane, targets } = selection();
        const { at } = view.selected;
        const names = targets.map(({ name }, i) => (at && name.at && i === 0 ? { at } : name));
        const edits = names.map((name) => ({ edit: "delete", ...placeOn(plane), ...name }));
        edits.sort((a, b) => (b.loop ?? 0) - (a.loop ?? 0)); // deleting a hole renumbers later ones
        view.selected = { plane, loop: null };
        return { planes: [plane], edits };
      }),
  );

/** Put a drawing where the selected loop is. One outline is given to its holes too. */
export function replaceWithDrawing(label, drawing) {
  const { plane, loops, targets } = selection();
  const fitted = (shapes, target) => {
    const [from, { middle, sides }] = [boxAround(shapes.flat()), boxAround(target)];
    const factor = Math.max(...sides) / Math.max(...from.sides);
    return shapes.map((points) => points.map((p) => plus(middle, minus(p, from.middle), factor)));
  };
  const isOnLoop = typeof view.selected.loop === "number";
  const drawn = !isOnLoop
    ? fitted(drawing, loops.length ? loops.flat() : view.stack.loops.flat(2))
    : targets.flatMap(({ group }, k) =>
        (drawing.length === 1 ? group : group.slice(0, 1)).flatMap((i) =>
          fitted(k ? drawing.map(mirror().loop) : drawing, loops[i]).map(woundLike(loops[i])),
        ),
      );
  const kept = loops.filter((_, i) => isOnLoop && !targets.some(({ group }) => group.includes(i)));
  const changed = [...drawn, ...kept];
  view.selected = { plane, loop: 0 };
  acceptDraft({ label, planes: [plane], edits: [replacing(plane, changed)], loops: changed });
}

const woundLike = (target) => (points) => (isHole(target) ? points.toReversed() : points);

export const togglePin = () =>
  whenReady(() => {
    const { pins } = current();
    const { plane } = view.selected;
    const others = pins.filter((pin) => planeOfPin(pin) !== plane);
    const wasPinned = others.length < pins.length;
    commit({ ...current(), pins: wasPinned ? others : [...pins, view.shape.baseHeights[plane]] });
  });
