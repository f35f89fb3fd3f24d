// The list of edits, from which any can be removed.

import { ask } from "./api.js";
import { $, element, say } from "./dom.js";
import { current, onWork } from "./history.js";
import { makeDraft, selectPlane, update, whenReady } from "./view.js";

const origins = new WeakMap(); // of a step that a removal carried over: the step that it first was
const originOf = (step) => origins.get(step) ?? step;

function remove(step) {
  const index = current().steps.map(originOf).indexOf(originOf(step));
  if (index < 0) return;
  makeDraft(`Remove: ${step.label}`, async (work) => {
    const { steps, lost } = await ask("remove", { work, index });
    const left = work.steps.filter((_, i) => i !== index && !lost.includes(i));
    steps.forEach((carried, i) => origins.set(carried, originOf(left[i])));
    const labels = lost.map((i) => work.steps[i].label).join(", ");
    if (labels)
      say(`Also removed, since its part is gone: ${labels}. Undo brings it back.`, "warning");
    return { work: { ...work, steps } };
  });
}

function stepRow(step) {
  const { label, planes } = step;
  const where =
    planes.length > 1 ? `planes ${planes[0]}–${planes.at(-1)}` : planes.map((k) => `plane ${k}`);
  const show = () => planes.length && whenReady(() => selectPlane(planes[planes.length >> 1]));
  const onRemove = ({ detail }) => {
    // The second click of a double click would land on the next row.
    if (detail < 2) whenReady(() => remove(step));
  };
  return element(
    "li",
    {
      onpointerenter: () => update({ marked: planes }),
      onpointerleave: () => update({ marked: [] }),
    },
    element(
      "button",
      { className: "quiet", onclick: show },
      label,
      element("span", { className: "note" }, where),
    ),
    element(
      "button",
      { className: "quiet", onclick: onRemove, ariaLabel: `Remove: ${label}` },
      "×",
    ),
  );
}

onWork((work) => {
  $("steps").replaceChildren(...work.steps.map(stepRow).reverse());
  $("no-steps").hidden = work.steps.length > 0;
  update({ marked: [] });
});
