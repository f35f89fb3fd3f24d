// A second shape, the donor: blend towards it, or transplant a range of its loops.

import { ask, newestOnly, paintThumbnail } from "./api.js";
import { $, write } from "./dom.js";
import { toPlane } from "./frame.js";
import { chooseShape } from "./gallery.js";
import { changeSettings, current, onStart, onWork, settings } from "./history.js";
import { mirror } from "./mirror.js";
import { acceptDraft, dropDraft, makeDraft, onView, pinnedPlanes } from "./view.js";
import { preview, update, view, whenReady } from "./view.js";

const image = $("donor").querySelector("img");
const [first, last] = [$("first"), $("last")];
let blending = null; // the {work} that the slider started from, its {share} and what it {made}

function range() {
  const [low, high] = [first.valueAsNumber, last.valueAsNumber];
  return Array.from({ length: high - low + 1 }, (_, i) => low + i);
}

const paintDonor = newestOnly((work, marked) => paintThumbnail(image, work, 150, marked));

function showRange() {
  write("first-value", first.value);
  write("last-value", last.value);
  const shares = [first.valueAsNumber, last.valueAsNumber + 1].map(
    (k) => k / (Number(last.max) + 1),
  );
  if (settings.donor) paintDonor(settings.donor, shares);
}

function setShare(percent) {
  $("blend").value = percent;
  write("blend-value", `${percent}%`);
}

function showDonor() {
  blending = null;
  setShare(0);
  image.hidden = $("mixing").disabled = !settings.donor;
  image.nextElementSibling.hidden = Boolean(settings.donor);
  showRange();
}

async function blended(work, share) {
  if (!share) return { ...work };
  const donor = { ...settings.donor, model: work.model };
  return { ...work, base: await ask("blend", { work, donor, share }), steps: [], pins: [] };
}

const blend = newestOnly(async (isReleased) => {
  const share = $("blend").valueAsNumber / 100;
  if (!blending) await new Promise(whenReady);
  const from = (blending ??= { work: current(), share: 0 });
  if (share !== from.share) {
    const made = await blended(from.work, share).catch((error) => {
      dropDraft();
      throw error;
    });
    if (blending !== from) return;
    Object.assign(from, { share, made });
    preview({ work: made, label: `Blend ${Math.round(100 * share)}%`, isShown: true });
  }
  if (isReleased && view.draft?.isShown) acceptDraft();
});

const transplant = () =>
  makeDraft("Transplant", async (work) => {
    const planes = range();
    const edits = await ask("transplant", {
      work,
      planes,
      donor: settings.donor,
      keep: pinnedPlanes(),
      sides: $("parts").value === "sides",
      mirror: mirror() && toPlane(view.frame.axis, "xyz")[mirror().normal],
    });
    return { planes, edits };
  });

onStart(showDonor);
onWork((work) => {
  if (work === blending?.made) return;
  blending = null;
  setShare(0);
});
onView(() => {
  const top = view.shape && view.stack.loops.length - 1;
  if (!view.shape || last.max === String(top)) return;
  Object.assign(first, { max: top, value: Math.round(top * 0.4) });
  Object.assign(last, { max: top, value: Math.round(top * 0.7) });
  showRange();
});
$("donor").onclick = () =>
  chooseShape(
    "Pick a shape to mix with",
    "Blend towards it, or borrow some of its loops.",
    (donor) => {
      changeSettings({ donor });
      showDonor();
    },
  );
$("blend").oninput = () => {
  setShare($("blend").value);
  blend(false);
};
$("blend").onchange = $("blend").onpointerup = () => blend(true);
for (const [slider, other] of [
  [first, last],
  [last, first],
]) {
  slider.oninput = () => {
    if (first.valueAsNumber > last.valueAsNumber) other.value = slider.value;
    showRange();
    update({ marked: range() });
  };
}
$("transplant").onpointerenter = () => settings.donor && update({ marked: range() });
$("mixing").onpointerleave = $("mixing").onfocusout = () => update({ marked: [] });
$("transplant").onclick = ({ detail }) => detail < 2 && whenReady(transplant);
