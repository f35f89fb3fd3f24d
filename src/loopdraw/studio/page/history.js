// The work, with undo and redo. A work is {model, title, base, steps, pins} and never changes;
// its base is a digest, and a step is {label, planes, edits}, one entry in the list of edits.
// Its pins are heights on the base.

import { ask, askBytes } from "./api.js";
import { say } from "./dom.js";
import { adopt, keepBase, keepHistory } from "./storage.js";

const MOST_KEPT = 100;

let works = [];
let index = -1;
/** The choices that belong to this piece of work, and that undo leaves alone. */
export let settings = {};
const [workListeners, startListeners] = [[], []];
const untried = new WeakSet();

export const current = () => works[index];
export const canUndo = () => index > 0;
export const canRedo = () => index < works.length - 1;
export const onWork = (listener) => workListeners.push(listener);
/** Call `listener` whenever another piece of work is taken up. */
export const onStart = (listener) => startListeners.push(listener);
export const plainWork = (model, title, base) => ({ model, title, base, steps: [], pins: [] });

function keep() {
  const digests = new Set([...works, settings.donor].filter(Boolean).map((work) => work.base));
  const keeping = [...digests].map((base) =>
    keepBase(base, async () => new Blob([await askBytes("base", { base })])),
  );
  return Promise.all([keepHistory({ works, index, settings }), ...keeping]).catch(() =>
    say("This browser cannot keep your work: use Save work.", "error"),
  );
}

/** Resolves when all that has been done is in the browser's storage. */
export let kept = Promise.resolve();

function goTo(position) {
  index = position;
  kept = keep();
  for (const listener of workListeners) listener(current());
}

function takeUp(history) {
  ({ works, index, settings = {} } = history);
  for (const listener of [...startListeners, ...workListeners]) listener(current());
}

/** Start a new piece of work. The last one stays in the list of kept work. */
export function start(work, firstSettings) {
  adopt();
  takeUp({ works: [work], index: 0, settings: firstSettings });
  kept = keep();
}

/** Go on with a record of `keptHistories`. Merely looking at it does not make it newer. */
export async function resume({ key, value, version }) {
  const history = version === 1 ? await migrated(value) : value;
  const isCopy = (await adopt(key)) !== key;
  takeUp(history);
  if (isCopy || version === 1) kept = keep();
}

/** Version 1 held each base whole, and its edits froze their planes. */
async function migrated(history) {
  const updated = [];
  for (const old of history.works) {
    const document = { ...old, format: "loopdraw-studio", version: 1 };
    const work = await ask("migrate", { document });
    await keepBase(work.base, async () => new Blob([await askBytes("base", work)]));
    updated.push(work);
  }
  return { ...history, works: updated };
}

export function commit(work) {
  untried.add(work);
  works = [...works.slice(0, index + 1), work].slice(-MOST_KEPT);
  goTo(works.length - 1);
}

export function changeSettings(changes) {
  settings = { ...settings, ...changes };
  kept = keep();
}

export const undo = () => canUndo() && goTo(index - 1);
export const redo = () => canRedo() && goTo(index + 1);

/** Note that `work` could be made. If a later refusal says otherwise, it is kept all the same. */
export const markMade = (work) => untried.delete(work);

/** Forget a new work that cannot be made, and all that was built on it. */
export function retract(work) {
  const at = works.indexOf(work);
  if (!untried.has(work) || at < 1 || at > index) return;
  works = works.slice(0, at);
  goTo(at - 1);
}
