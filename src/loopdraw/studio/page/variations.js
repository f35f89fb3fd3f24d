// Other shapes like the one on show, which keep its pinned planes.

import { ask, randomSeed } from "./api.js";
import { $, whileBusy, write } from "./dom.js";
import { commit, current, onStart, onWork } from "./history.js";
import { showTiles } from "./tiles.js";
import { onView, pinnedPlanes, view, whenReady } from "./view.js";

const COUNT = 6;
let related = new Set(); // the work that was varied, and its variations

async function vary() {
  const [work, keep] = [current(), pinnedPlanes()];
  const strength = $("strength").valueAsNumber / 100;
  const pins = keep.map((plane) => view.stack.heights[plane]); // each variation is a new base
  const own = (related = new Set([work]));
  const works = ask("variations", { work, keep, strength, count: COUNT, seed: randomSeed() }).then(
    (bases) => bases.map((base) => ({ ...work, base, steps: [], pins })),
  );
  showState();
  await showTiles($("variations"), COUNT, works, (chosen) => {
    own.add(chosen);
    if (chosen !== current()) commit(chosen);
  });
}

/** Tiles of an earlier shape are switched off, for taking one would lose the newer work. */
function showState() {
  const pins = view.shape ? pinnedPlanes() : [];
  const isStale = related.size > 0 && !related.has(current());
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
  related = new Set();
  $("variations").replaceChildren();
});
onWork(showState);
onView(showState);
$("strength").oninput = () => write("strength-value", `${$("strength").value}%`);
$("vary").onclick = () => whenReady(() => whileBusy($("vary"), vary));
