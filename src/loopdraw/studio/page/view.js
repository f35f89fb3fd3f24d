// What is on show, and the requests that keep it up with the work.

import { Refusal, askArrays, newestOnly } from "./api.js";
import { report } from "./dom.js";
import { frameOf } from "./frame.js";
import { commit, current, markMade, onStart, onWork, retract } from "./history.js";
import { mostLike } from "./loops.js";
import { clamp, least } from "./vectors.js";

export const WHOLE_PLANE = "plane";

export const view = {
  work: null, // the work that is shown: the current one, unless the next is still being made
  shape: null, // its mesh: {points, triangles, groups, box, stack, isMesh, ...}; see actions.py
  stack: null,
  frame: null,
  ghost: null, // the mesh of the base
  textures: [], // by group
  tool: "move",
  // Its `loop` is an index, WHOLE_PLANE or null. After a click, it has the spot that this was `at`.
  selected: { plane: 0, loop: null },
  field: null, // a mesh with how far each vertex follows the selection; see reach.js
  hovered: null,
  marked: [], // planes that a control is pointing at
  // An edit under way, and then until its result is here: a {label} with the `edits` and `planes`
  // of a step, or with a whole `work`. The rest says how to preview it: the selected plane's
  // `loops`, a `field` and the `amounts` that move it, a `stretch`, or a `tube`.
  draft: null,
  print: null, // during the print preview; see printing.js
};

const listeners = [];
const waiting = [];
let isDraining = false;

export const onView = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(view, changes);
  for (const listener of listeners) listener();
  if (isDraining) return;
  isDraining = true;
  try {
    while (waiting.length && isReady()) waiting.shift()();
  } finally {
    isDraining = false;
  }
}

/** Whether the shape on show is the current work's, so that an edit can start from it. */
export const isReady = () => Boolean(view.shape) && !view.draft && view.work === current();
export const isSettled = () => isReady() && !waiting.length;

/** Run `task` now, or in its turn when the edits before it have been made. */
export function whenReady(task) {
  waiting.push(task);
  update();
}

/** A drag for `onDrags` that `begin`s when ready, and then catches up with the pointer. */
export function dragWhenReady(begin) {
  const missed = [];
  let drag;
  const pass = (name) => (value) => (drag ? drag[name]?.(value) : missed.push([name, value]));
  whenReady(() => {
    drag = begin() ?? {};
    for (const [name, value] of missed) drag[name]?.(value);
  });
  return { move: pass("move"), end: pass("end"), cancel: pass("cancel") };
}

export const selectedLoops = () => view.draft?.loops ?? view.stack.loops[view.selected.plane];

const nearestOf = (heights, height) => least(heights.keys(), (k) => Math.abs(heights[k] - height));
export const nearestPlane = (height) => nearestOf(view.stack.heights, height);
/** The plane that a pin, which is a height on the base, is on now. */
export const planeOfPin = (pin) => nearestOf(view.shape.baseHeights, pin);
export const pinnedPlanes = () =>
  [...new Set(view.work.pins.map(planeOfPin))].sort((a, b) => a - b);

export function select(plane, loop = 0, at = undefined) {
  plane = clamp(plane, 0, view.stack.loops.length - 1);
  const count = view.stack.loops[plane].length;
  if (!count) loop = null;
  update({ selected: { plane, loop: loop >= count ? 0 : loop, at } });
}

/** Go to another plane, and stay on the same part if it is there too. */
export function selectPlane(plane) {
  const { loop } = view.selected;
  const [sought, loops] = [selectedLoops()[loop], view.stack.loops[plane] ?? []];
  select(plane, loop === WHOLE_PLANE ? loop : sought && mostLike(loops, sought));
}

/** The selection on the next `stack`, where loops may have other numbers. */
function selectionOn(stack) {
  if (!view.shape) {
    const plane = stack.loops.length >> 1;
    return { plane, loop: stack.loops[plane].length ? 0 : null };
  }
  const { loop } = view.selected;
  const plane = Math.min(view.selected.plane, stack.loops.length - 1);
  const sought = selectedLoops()[loop];
  if (loop === WHOLE_PLANE && stack.loops[plane].length) return { plane, loop };
  return { plane, loop: (sought && mostLike(stack.loops[plane], sought)) ?? null };
}

/** Show a draft of the next work. */
export function preview(draft) {
  update({ draft, hovered: null });
  if (draft.isShown) showWork(draft.work);
}

/** Make the draft the next work. One that changes nothing is dropped. */
export function acceptDraft(draft = view.draft) {
  if (!draft || draft.isAccepted) return;
  const { label, planes, edits, work } = draft;
  if (!work && !edits?.length) return dropDraft();
  update({ draft: { ...draft, isAccepted: true } });
  commit(work ?? { ...current(), steps: [...current().steps, { label, planes, edits }] });
}

/** Accept the draft that `make` gets from the server. Other edits wait their turn meanwhile. */
export async function makeDraft(label, make) {
  const work = current();
  preview({ label, isAccepted: true });
  const draft = await make(work).catch(report);
  if (draft && work === current()) acceptDraft({ label, ...draft });
  else dropDraft();
}

export function dropDraft() {
  update({ draft: null });
  showWork(current());
}

const haveOneShape = (a, b) => a?.base === b.base && a.model === b.model && a.steps === b.steps;

const showWork = newestOnly(async (work) => {
  let { shape } = view;
  try {
    if (!shape || !haveOneShape(view.work, work)) shape = await askArrays("shape", { work });
  } catch (error) {
    if (error instanceof Refusal) retract(work);
    throw error;
  }
  markMade(work);
  if (work !== current() && !view.draft?.isShown) return;
  const changes = { work, shape, stack: shape.stack, hovered: null };
  if (shape !== view.shape) changes.selected = selectionOn(shape.stack);
  if (view.draft?.isAccepted && work === current()) changes.draft = null;
  const isNewBase = !view.shape || view.work.base !== work.base || view.work.model !== work.model;
  if (isNewBase) Object.assign(changes, { frame: frameOf(shape), ghost: null, textures: [] });
  update(changes);
  if (isNewBase) fetchOriginal(work, shape, view.frame);
});

/** The base's surface and textures, which hold for as long as `frame` does. */
const fetchOriginal = newestOnly(async (edited, shape, frame) => {
  const work = { ...edited, steps: [] };
  if (shape.uv) {
    const files = await askArrays("textures", { work });
    const decode = (_, i) => files[i] && createImageBitmap(new Blob([files[i]]));
    const textures = await Promise.all(shape.groups.map(decode));
    if (view.frame === frame) update({ textures });
  }
  const ghost = edited.steps.length ? await askArrays("shape", { work }) : shape;
  if (view.frame === frame) update({ ghost });
});

onStart(() => {
  waiting.length = 0;
  update({ work: null, shape: null, field: null, draft: null, hovered: null, print: null });
});
onWork(showWork);
