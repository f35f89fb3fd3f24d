// Choosing a shape, to work on or to borrow from: a model's samples, or work that was kept.

import { ask, randomSeed, server } from "./api.js";
import { $, choice, element, report } from "./dom.js";
import { current, plainWork, resume, start } from "./history.js";
import { keptHistories } from "./storage.js";
import { showTiles } from "./tiles.js";

const COUNT = 10;
const dialog = $("gallery");
let seed = 0;
let take = start; // what becomes of the chosen work

$("models").append(
  ...server.models.map((value, i) => element("button", { value, ariaPressed: i === 0 }, value)),
);
const model = choice($("models"), showSamples);

function showSamples() {
  const [name, prefix] = [model(), seed ? `${seed % 1000}-` : ""];
  const kind = name.replace(/^(vase|sofa|chair)s$/, "$1");
  const works = ask("samples", { model: name, count: COUNT, seed }).then((bases) =>
    bases.map((base, i) => plainWork(name, `${kind} ${prefix}${i + 1}`, base)),
  );
  const choose = (work) => finish(work, name === "vases" ? { isHollow: true } : {});
  showTiles($("samples"), COUNT, works, choose).catch(report);
}

/** Hand a work, and the settings that suit it, to whatever asked for a shape. */
export function finish(work, settings = {}) {
  (dialog.open ? take : start)(work, settings);
  dialog.close();
}

async function goOnWith(record) {
  await resume(record).then(() => dialog.close(), report);
}

function keptButton(record) {
  const { title, steps } = record.value.works[record.value.index];
  const when = new Date(record.time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  const note = `${steps.length} edit${steps.length === 1 ? "" : "s"} · ${when}`;
  const onclick = () => goOnWith(record);
  return element(
    "button",
    { onclick },
    element("b", {}, title),
    element("span", { className: "note" }, note),
  );
}

async function showKept() {
  const all = await keptHistories().catch(() => []); // a browser may deny all storage
  const others = all.filter(({ isOwn }) => !isOwn || !current());
  $("kept").replaceChildren(...others.map(keptButton));
  $("kept").parentElement.hidden = $("resume").hidden = !others.length || take !== start;
  $("resume").onclick = () => goOnWith(others[0]);
}

export function chooseShape(title, note, use) {
  take = use;
  $("gallery-title").textContent = title;
  $("gallery-note").textContent = note;
  $("gallery-close").hidden = !current();
  dialog.showModal();
  showKept();
  const own = [...$("models").children].find((button) => button.value === current()?.model);
  if (own) own.click();
  else showSamples();
}

export function chooseStart() {
  chooseShape(
    "Pick a shape to start from",
    "Then drag its loops to sculpt it, and download it to print.",
    start,
  );
}

$("more").onclick = () => {
  seed = randomSeed();
  showSamples();
};
$("new").onclick = chooseStart;
// Before the first shape, there is nothing to go back to.
dialog.addEventListener("close", () => current() || chooseStart());
