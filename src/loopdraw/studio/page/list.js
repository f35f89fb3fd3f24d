// The list of edits, from which any can be removed.

import { ask } from "./api.js";
import { $, element, report, say } from "./dom.js";
import { current, onWork } from "./history.js";
import { acceptDraft, dropDraft, preview, selectPlane, update, whenReady } from "./view.js";

const origins = new WeakMap(); // of a step that a removal carried over: the step that it first was
const originOf = (step) => origins.get(step) ?? step;

async function remove(step) {
  const work = current();
  const index = work.steps.map(originOf).indexOf(originOf(step));
  if (index < 0) return;
  preview({ label: `Remove: ${step.label}`, isAccepted: true });
  const answer = await ask("remove", { work, index }).catch(report);
  if (!answer || work !== current()) return dropDraft();
  const { steps, lost } = answer;
  const left = work.steps.filter((_, i) => i !== index && !lost.includes(i));
  steps.forEach((carried, i) => origins.set(carried, originOf(left[i])));
  acceptDraft({ label: `Remove: ${step.label}`, work: { ...work, steps } });
  if (lost.length) {
    const labels = lost.map((i) => work.steps[i].label).join(", ");
    say(`Also removed, since its part is gone: ${labels}. Undo brings it back.`, "warning");
  }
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
