// Other shapes like the one on show, which keep its pinned planes.

import { ask, randomSeed } from "./api.js";
import { $, whileBusy, write } from "./dom.js";
import { commit, current, onStart, onWork } from "./history.js";
import { showTiles } from "./tiles.js";

const COUNT = 6;
let family = new Set(); // the work that was varied, and its variations

async function vary() {
  const work = current();
  const strength = $("strength").valueAsNumber / 100;
  const own = (family = new Set([work]));
  const works = ask("variations", { work, strength, count: COUNT, seed: randomSeed() }).then(
    (bases) => bases.map((base) => ({ ...work, base, steps: [] })),
  );
  showState(work);
  await showTiles($("variations"), COUNT, works, (chosen) => {
    own.add(chosen);
    if (chosen !== current()) commit(chosen);
  });
}

/** Tiles of an earlier shape are switched off, for taking one would lose the newer work. */
function showState(work) {
  const { pins } = work;
  const isStale = family.size > 0 && !family.has(work);
  $("variations").inert = isStale;
  $("stale").hidden = !isStale;
  const kept =
    pins.length > 1 ? `planes ${pins.join(", ")} stay as they are` : `plane ${pins} stays as it is`;
  write(
    "pins",
    pins.length ? `Pinned ${kept}.` : "Pin the planes that you like, and the rest will vary.",
  );
}

onStart(() => {
  family = new Set();
  $("variations").replaceChildren();
});
onWork(showState);
$("strength").oninput = () => write("strength-value", `${$("strength").value}%`);
$("vary").onclick = () => whileBusy($("vary"), vary);
