// How far the shape follows the selection: the controls, and the field that shows and previews it.
// A field is a mesh with an `influence` (weight, centre u, centre v) at each vertex, maybe a `twin`
// for the mirror image, and for a family `familyU`, `familyV` and a `table`; see previews.py.

import { askArrays, newestOnly } from "./api.js";
import { $, areSame, choice, press, write } from "./dom.js";
import { changeSettings, current, settings } from "./history.js";
import { radiusOf } from "./loops.js";
import { following, moveEdits, reachLength, reachShare, selection } from "./selection.js";
import { clamp } from "./vectors.js";
import { acceptDraft, dropDraft, onView, update, view } from "./view.js";

const MIRROR_NAMES = ["Left–right", "Top–bottom", "Front–back"];
const MOVES = { move: "move", scale: "scale", profile: "scale", rotate: "rotate" }; // by tool

/** The weight at a distance along the axis from an edit, as a share of its reach. */
export const falloff = (share) => (Math.abs(share) < 1 ? Math.cos((share * Math.PI) / 2) ** 2 : 0);

/** An influence that fades along the axis from `plane`, and by `across(distance)` from `centre`. */
export function influenceAround(plane, centre, across) {
  const { points } = view.shape;
  const { size, centre: origin } = view.frame;
  const [u, v, h] = [...centre, view.stack.heights[plane]].map((x, i) => (x - origin[i]) / size);
  const reach = reachLength() / size;
  const influence = new Float32Array((3 * points.length) / 4);
  for (let i = 0, j = 0; i < points.length; i += 4, j += 3) {
    const along = falloff((points[i + 2] - h) / reach);
    const gap = along && Math.sqrt((points[i] - u) ** 2 + (points[i + 1] - v) ** 2);
    influence[j] = along && along * across(size * gap);
    influence[j + 1] = u;
    influence[j + 2] = v;
  }
  return influence;
}

/** A stand-in, so that a drag need not wait for the server's field. */
function estimate({ plane, loops, targets }) {
  const [influence, twin] = targets.map(({ group, centre }) => {
    const radius = radiusOf(loops[group[0]]);
    const isMost = loops.every((loop, i) => group.includes(i) || radiusOf(loop) < radius / 2);
    return influenceAround(plane, centre, (gap) =>
      isMost ? 1 : falloff(Math.max(gap / radius - 1.5, 0)),
    );
  });
  return { ...view.shape, influence, twin, isEstimate: true };
}

let wanted = []; // what the field is to be of
let dragged = null; // the kind of move that is under way, which need not be the tool's

/** A drag for `onDrags` that previews a draft as it moves, with the field of a `kind` of move. */
export function draftDrag(kind, move) {
  const finishing = (finish) => () => {
    finish();
    dragged = null;
    update();
  };
  dragged = kind;
  update();
  return { move, end: finishing(acceptDraft), cancel: finishing(dropDraft) };
}

const fetchField = newestOnly(async (asked, work, edits) => {
  if (asked !== wanted) return;
  const field = await askArrays("drag", { work, edits });
  if (asked === wanted) update({ field: { ...field, kind: edits[0].edit } });
});

function refreshField() {
  const kind = dragged ?? MOVES[view.tool];
  const { shape, selected, draft, work } = view;
  if (draft?.isAccepted || draft?.isShown || work !== current()) return;
  const place = [shape, selected.plane, selected.loop, settings.mirror, reachShare()];
  const now = [...place, following(), work.pins, kind];
  if (areSame(now, wanted)) return;
  const isSamePlace = view.field && areSame(place, wanted);
  const held = selection();
  wanted = now;
  if (!kind || !held.targets.length) {
    view.field = null;
    return;
  }
  view.field = isSamePlace ? { ...view.field, isEstimate: true } : estimate(held);
  const step = view.frame.size / 12;
  // The server splits triangles to suit an amount, so it gets one that a drag may well reach.
  const typical = {
    move: { offset: [step, step] },
    scale: { factor: 1.3 },
    rotate: { degrees: 25 },
  };
  const amounts = held.targets.map(() => typical[kind]);
  fetchField(wanted, work, moveEdits(held, amounts));
}

/** The [index, weight] of the `marks` that interpolate, or extrapolate, linearly to `x`. */
function between(marks, x) {
  if (marks.length === 1) return [[0, 1]];
  const below = marks.findLastIndex((mark) => mark <= x);
  const i = clamp(below, 0, marks.length - 2);
  const share = (x - marks[i]) / (marks[i + 1] - marks[i]);
  return [1 - share, share].map((weight, k) => [i + k, weight]);
}

/** What the family's basis is multiplied by at an amount (u, v, log factor, radians). */
export function familyCoefficients({ table, kind }, [u, v, logFactor]) {
  if (!table) return [0, 0, 0, 0];
  const sum = [0, 0, 0, 0];
  for (const [i, a] of between(table.rows, kind === "scale" ? logFactor : u)) {
    for (const [j, b] of between(table.columns, v)) {
      table.values[i][j].forEach((value, k) => (sum[k] += a * b * value));
    }
  }
  return sum;
}

let shownControls = [];

function showControls() {
  const now = [settings, view.shape, view.work];
  if (areSame(now, shownControls)) return;
  shownControls = now;
  press($("follow"), following());
  $("follow").lastElementChild.disabled = !view.shape.hasFamily;
  $("reach").value = 100 * reachShare();
  write("reach-value", `${Math.round(100 * reachShare())}%`);
  $("mirror").value = settings.mirror ?? "";
  view.frame.axes.slice(0, 2).forEach((axis, i) => {
    $("mirror").options[i + 1].textContent = MIRROR_NAMES[axis.findIndex(Boolean)];
  });
}

function change(changes) {
  changeSettings(changes);
  update();
}

onView(() => {
  if (!view.shape) return;
  showControls();
  refreshField();
});
choice($("follow"), (follow) => change({ follow }));
$("reach").oninput = () => change({ reach: $("reach").valueAsNumber / 100 });
$("mirror").onchange = () => {
  change({ mirror: $("mirror").value });
  $("mirror").blur(); // or it would take the keys
};
