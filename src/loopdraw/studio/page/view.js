// What is on show, and the requests that keep it up with the work and with a drag.

import { Refusal, ask, askBytes, newestOnly } from "./api.js";
import { commit, current, editsOf, onWork, retract } from "./history.js";
import { frameOf } from "./loops.js";
import { clamp } from "./vectors.js";

const REST_MS = 140; // a drag that rests this long is meshed ahead of its release

export const view = {
  work: null, // the work whose loops are shown: the current one, or a draft of the next
  stack: null, // its edited stack
  frame: null,
  surface: null, // {stack, points, triangles}, maybe of an earlier stack
  ghost: null, // the same, of the base
  selected: { plane: 0, loop: null },
  hovered: null,
  marked: [], // planes that a control is pointing at
  draft: null, // during a drag: {work, label, loops}, the last being the dragged plane's
};

const listeners = [];
export const onView = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(view, changes);
  for (const listener of listeners) listener();
}

/** Whether the loops on show are the current work's, so that an edit can start from them. */
export const isReady = () =>
  Boolean(view.stack) && !view.draft && view.work.steps === current().steps;
export const isSettled = () => isReady() && view.surface?.stack === view.stack;
export const selectedLoops = () => view.draft?.loops ?? view.stack.loops[view.selected.plane];

export function select(plane, loop = 0) {
  update({ selected: validSelection(view.stack, { plane, loop }) });
}

function validSelection(stack, { plane, loop }) {
  plane = clamp(plane, 0, stack.loops.length - 1);
  const count = stack.loops[plane].length;
  return { plane, loop: count ? Math.min(loop ?? 0, count - 1) : null };
}

/** Show a draft of the next work. */
export function preview(draft) {
  update({ draft, hovered: null });
  follow(draft.work);
}

export function acceptDraft() {
  const { draft } = view;
  if (!draft) return;
  update({ draft: null });
  commit(draft.work);
}

export function dropDraft() {
  update({ draft: null });
  follow(current());
}

const results = new WeakMap(); // by a work's steps, which no two bases share
let restTimer;

/** The {stack} of a work. */
export async function edited(work) {
  if (!work.steps.length) return { stack: work.base };
  if (!results.has(work.steps)) {
    results.set(
      work.steps,
      await ask("edit", { model: work.model, base: work.base, edits: editsOf(work) }),
    );
  }
  return results.get(work.steps);
}

const follow = newestOnly(async (work) => {
  clearTimeout(restTimer);
  const result = await edited(work).catch((error) => {
    if (error instanceof Refusal) retract(work);
    throw error;
  });
  if (!view.draft && work !== current()) return;
  const changes = { work, ...result, hovered: null };
  if (!view.draft && view.frame?.base !== work.base) {
    const frame = { ...frameOf(work.base), base: work.base };
    const isNew = view.work?.title !== work.title;
    const selected = isNew ? { plane: work.base.loops.length >> 1, loop: 0 } : view.selected;
    Object.assign(view, { frame, selected, surface: null, ghost: null });
  }
  if (!view.draft?.loops) changes.selected = validSelection(result.stack, view.selected);
  update(changes);
  if (view.draft) restTimer = setTimeout(mesh, REST_MS);
  else mesh();
});

async function surfaceOf(stack, { centre, size }) {
  const bytes = await askBytes("surface", { stack, centre, size });
  const points = new Float32Array(bytes, 4, 6 * new Uint32Array(bytes, 0, 1)[0]);
  return { stack, points, triangles: new Uint32Array(bytes, 4 + points.byteLength) };
}

const mesh = newestOnly(async () => {
  const { stack, frame } = view;
  if (view.surface?.stack !== stack) {
    const surface = view.ghost?.stack === stack ? view.ghost : await surfaceOf(stack, frame);
    if (view.frame === frame) update({ surface });
  }
  if (!view.ghost && view.frame === frame) {
    const ghost = stack === frame.base ? view.surface : await surfaceOf(frame.base, frame);
    if (view.frame === frame) update({ ghost });
  }
});

onWork(follow);
