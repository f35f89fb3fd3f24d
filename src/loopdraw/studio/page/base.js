// What concerns the shape as a whole: its model, which way is up, and gaps between its contours.

import { ask, server } from "./api.js";
import { $, element, report, whileBusy } from "./dom.js";
import { commit, current, onStart, onWork } from "./history.js";
import { onView, view } from "./view.js";

const UPS = ["y", "z", "x"]; // the likeliest first
let tried = []; // the up axes that this shape has had

/** Whether some plane between drawn ones is empty, or the planes are far apart. */
function isSparse({ loops, heights }) {
  const drawn = heights.filter((_, k) => loops[k].length);
  const [first, last] = [drawn[0], drawn.at(-1)].map((height) => heights.indexOf(height));
  const isFar = (height, i) => i > 0 && height - drawn[i - 1] > view.frame.size / 24;
  return last - first + 1 > drawn.length || drawn.some(isFar);
}

/** On a click, commit the changes to the work that `make` gives, unless it has moved on. */
function onClickChange(button, make) {
  button.onclick = () =>
    whileBusy(button, async () => {
      const work = current();
      const changes = await make(work);
      if (work === current()) commit({ ...work, ...changes, steps: [], pins: [] });
    });
}

onWork(({ model }) => {
  const names = new Set([...server.families, model]);
  $("model").replaceChildren(...[...names].map((value) => element("option", { value }, value)));
  $("model").value = model;
});

let shown;
onView(() => {
  if (!view.shape || view.shape === shown) return;
  shown = view.shape;
  $("stand").hidden = !shown.canStand || view.work.steps.length > 0;
  $("fill").hidden = shown.isMesh || !isSparse(shown.stack);
});
$("model").onchange = async () => {
  const work = current();
  $("model").blur(); // or it would take the keys
  const changed = await ask("change_model", { work, model: $("model").value }).catch(report);
  if (changed && work === current()) commit(changed);
  $("model").value = current().model;
};
onStart(() => (tried = []));
onClickChange($("stand"), (work) => {
  tried = [...tried, view.shape.up].slice(1 - UPS.length);
  return ask("stand", { work, up: UPS.find((up) => !tried.includes(up)) });
});
onClickChange($("fill"), async (work) => ({ base: await ask("fill", { work }) }));
