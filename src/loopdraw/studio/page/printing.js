// The print preview: the solid at its size, with its walls cut open and its overhangs marked.

import { askArrays, newestOnly } from "./api.js";
import { lookFrom, magnify } from "./camera.js";
import { $, write } from "./dom.js";
import { frameOf, sceneBox } from "./frame.js";
import { changeSettings, settings } from "./history.js";
import { FIRST_LAYER_MM, STEEPEST } from "./solid.js";
import { onView, update, view, whenReady } from "./view.js";

const USUAL_HEIGHT_MM = 120;
const USUAL_WALL_MM = 2;
const MILLIMETRES = { um: 0.001, mm: 1, cm: 10, m: 1000, in: 25.4, ft: 304.8 };
const PIXELS_PER_MM = 96 / 25.4; // as CSS defines them

/** The print's {height_mm, wall_mm}, each only if it is asked for. */
export function printSizes() {
  const given = (id) => ($(id).valueAsNumber > 0 ? $(id).valueAsNumber : undefined);
  return { height_mm: given("height"), wall_mm: $("hollow").checked ? given("wall") : undefined };
}

/** The share of a mesh's area that overhangs. */
function overhangShare(mesh, millimetres) {
  const { points: p, triangles: t } = mesh;
  const [du, dv, dh] = frameOf(mesh).turnBack([0, -1, 0]);
  const { middle, sides } = sceneBox(mesh);
  const bed = middle[1] - sides[1] / 2 + FIRST_LAYER_MM / millimetres;
  let [all, hanging] = [0, 0];
  for (let i = 0; i < t.length; i += 3) {
    const [a, b, c] = [4 * t[i], 4 * t[i + 1], 4 * t[i + 2]];
    const cross = (j, k) =>
      (p[b + j] - p[a + j]) * (p[c + k] - p[a + k]) - (p[b + k] - p[a + k]) * (p[c + j] - p[a + j]);
    const [u, v, h] = [cross(1, 2), cross(2, 0), cross(0, 1)];
    const area = Math.sqrt(u * u + v * v + h * h);
    const isRaised = -(p[a] * du + p[a + 1] * dv + p[a + 2] * dh) > bed;
    all += area;
    if (isRaised && u * du + v * dv + h * dh > STEEPEST * area) hanging += area;
  }
  return hanging / all;
}

function show(mesh) {
  const { sides } = sceneBox(mesh);
  const own = mesh.frame.size * (MILLIMETRES[mesh.units] ?? 1);
  const millimetres = printSizes().height_mm / sides[1] || own; // in a length of 1 in the scene
  const [wide, tall, deep] = sides.map((side) => Number((side * millimetres).toPrecision(3)));
  const share = 100 * overhangShare(mesh, millimetres);
  const gridMm = 10 ** Math.round(Math.log10(Math.max(wide, tall, deep) / 10));
  write("print-size", `${wide} × ${deep} × ${tall} mm tall. The grid's squares are ${gridMm} mm.`);
  write("overhang-share", share < 0.05 ? "none" : `${share.toFixed(1)}%`);
  const [isCut, showsOverhangs] = [$("cutaway").checked, $("overhangs").checked];
  update({ print: { mesh, millimetres, gridMm, isCut, showsOverhangs } });
}

let made = null; // the {shape} and {sizes} that the preview is of

const showVessel = newestOnly(async (asked, work, sizes) => {
  if (asked !== made) return;
  try {
    const mesh = await askArrays("vessel", { work, ...sizes });
    if (asked === made) show(mesh);
  } finally {
    if (asked === made) $("print-size").classList.remove("busy");
  }
});

function refresh() {
  const sizes = printSizes();
  if (made?.shape === view.shape && made.sizes === JSON.stringify(sizes)) return;
  made = { shape: view.shape, sizes: JSON.stringify(sizes) };
  $("wall").disabled = !$("hollow").checked;
  $("print-size").classList.toggle("busy", Boolean(sizes.wall_mm));
  show(view.shape);
  if (sizes.wall_mm) showVessel(made, view.work, sizes);
}

function open() {
  // A shape of unknown units that is ten or more long has, most likely, its size in mm already.
  const hasSize = view.shape.units || view.frame.size >= 10;
  $("height").value = settings.height ?? (hasSize ? "" : USUAL_HEIGHT_MM);
  $("wall").value = settings.wall ?? USUAL_WALL_MM;
  $("cutaway").checked = $("hollow").checked = settings.isHollow ?? false;
  lookFrom(0.12, 0.3);
  refresh();
}

export function closePrint() {
  if (!view.print) return;
  lookFrom();
  update({ print: null });
}

onView(() => {
  document.body.classList.toggle("printing", Boolean(view.print));
  if (view.print) refresh();
  else made = null;
});
$("print").onclick = () => (view.print ? $("download").click() : whenReady(open));
$("print-close").onclick = closePrint;
for (const input of [$("height"), $("wall"), $("hollow")]) {
  input.onchange = () => {
    const isHollow = $("hollow").checked;
    if (input === $("hollow")) $("cutaway").checked = isHollow;
    changeSettings({ height: $("height").value, wall: $("wall").value, isHollow });
    update();
  };
}
$("cutaway").onchange = $("overhangs").onchange = () => show(view.print.mesh);
$("true-size").onclick = () => {
  magnify(view.print.millimetres * PIXELS_PER_MM);
  update();
};
