// The 3D view: pointing at loops, dragging them, and looking around.

import { camera, frameBox, lookFrom, orbit, pan, zoom } from "./camera.js";
import { $, choice, oncePerFrame, onDrags, press, travelled, write } from "./dom.js";
import { sceneBox } from "./frame.js";
import { onStart } from "./history.js";
import { drawOverlay } from "./overlay.js";
import { bearings, extentFrom, gripAt, loopAt, onScreen } from "./picking.js";
import { profilePointAt, selectedOutlines, spotAt } from "./picking.js";
import { draftDrag } from "./reach.js";
import { selection } from "./selection.js";
import { drawSolid } from "./solid.js";
import { move, stretch } from "./steps.js";
import { dragTube, isDrawing, tubeGripAt } from "./tubes.js";
import { clamp, distance, dot, length, minus, plus, times, unit } from "./vectors.js";
import { WHOLE_PLANE, dragWhenReady, isReady, onView, select, update, view } from "./view.js";

const canvas = $("overlay");
const TOOLS = {
  move: { cursor: "move", hint: "Drag a loop to move it, or a grip to scale or turn it." },
  scale: { cursor: "ew-resize", hint: "Drag a loop outwards to widen it, inwards to narrow it." },
  rotate: { cursor: "grab", hint: "Drag a loop sideways to turn it." },
  stretch: { cursor: "ns-resize", hint: "Drag a loop along the axis. The tinted band stretches." },
  profile: { cursor: "ew-resize", hint: "Drag the side profile in or out." },
  handle: { cursor: "crosshair", hint: "Draw from the shape out and back, then drag the dots." },
  spout: { cursor: "crosshair", hint: "Draw from the shape outwards, then drag the dots." },
};

const redraw = oncePerFrame(() => {
  drawSolid();
  drawOverlay();
  const isWaiting = !isReady() && (!view.draft || view.draft.isAccepted);
  $("stage").classList.toggle("waiting", Boolean(isWaiting));
  write("hint", view.print ? "" : hint());
});

function hint() {
  if (view.draft) return view.draft.label;
  const isUnmatched = view.shape && !isDrawing() && selection().lacksTwin;
  return isUnmatched ? "Nothing mirrors this loop, so it is edited alone." : TOOLS[view.tool].hint;
}

/** Turn the pointer's travel from `origin` into a move of the selection. */
function dragSelection(kind, origin) {
  const held = selection();
  const { centre, outlines } = selectedOutlines();
  const middle = onScreen(centre, held.plane);
  const { front, side } = bearings();
  const small = view.frame.size / 100;
  const perUnit = (way) =>
    times(minus(onScreen(plus(centre, way, small), held.plane), middle), 1 / small);
  const [across, towards] = [side, front].map(perUnit);
  const outwards = Math.sign(dot(minus(origin, middle), across)) || 1;
  const extent = extentFrom(centre, times(side, outwards), outlines);
  const radius = Math.max(extent * length(across), 24);

  const amountAt = (travel) => {
    const sideways = dot(travel, unit(across));
    if (kind === "rotate") return { degrees: Math.round(((sideways / radius) * 180) / Math.PI) };
    if (kind === "scale") {
      return {
        factor: clamp(Math.round(100 * (1 + (outwards * sideways) / radius)) / 100, 0.05, 10),
      };
    }
    // Seen edge-on, a pixel in depth is a long way: the floor keeps the loop from flying off.
    const depth = dot(travel, unit(towards)) / Math.max(length(towards), 0.35 * length(across));
    return { offset: plus(times(side, sideways / length(across)), front, depth) };
  };
  return draftDrag(kind, (pixel) => move(held, amountAt(travelled(origin, pixel))));
}

function dragAlongAxis({ plane, at }, origin) {
  const small = view.frame.size / 100;
  const along = times(minus(onScreen(at, plane, small), onScreen(at, plane)), 1 / small);
  const perUnit = Math.max(
    length(along),
    camera.state.focal / camera.state.range / view.frame.size / 3,
  );
  return draftDrag(null, (pixel) =>
    stretch(plane, dot(travelled(origin, pixel), unit(along)) / perUnit),
  );
}

function dragCamera(change, origin, onClick) {
  const from = camera.state;
  update({ hovered: null });
  return {
    move(pixel) {
      change(from, minus(pixel, origin));
      redraw();
    },
    end: (hasMoved) => hasMoved || onClick?.(),
  };
}

function edit(pixel) {
  if (isDrawing()) return dragTube(pixel);
  const grip = gripAt(pixel);
  if (grip) return dragSelection(grip.tool, pixel);
  const found = (view.tool === "profile" && profilePointAt(pixel)) || loopAt(pixel);
  if (!found) return null;
  select(found.plane, view.selected.loop === WHOLE_PLANE ? WHOLE_PLANE : found.loop, found.at);
  if (view.tool === "stretch") return dragAlongAxis(found, pixel);
  return dragSelection(view.tool === "profile" ? "scale" : view.tool, pixel);
}

const anyGripAt = (pixel) =>
  gripAt(pixel) ?? tubeGripAt(pixel) ?? (view.tool === "profile" ? profilePointAt(pixel) : null);

function start(pixel, { button, shiftKey }) {
  if (!view.shape) return null;
  if (button === 1 || shiftKey) return dragCamera(pan, pixel);
  if (button === 2 || view.print) return dragCamera(orbit, pixel);
  if (anyGripAt(pixel) || spotAt(pixel)) return dragWhenReady(() => edit(pixel));
  return dragCamera(orbit, pixel, () => isReady() && select(view.selected.plane, null));
}

function hover(pixel) {
  canvas.style.cursor = "";
  if (!isReady() || view.print) return;
  const grip = pixel && anyGripAt(pixel);
  const found = pixel && !grip ? loopAt(pixel) : null;
  const cursor = grip?.tube ? "move" : TOOLS[grip?.tool ?? view.tool].cursor;
  if (grip || found) canvas.style.cursor = cursor;
  const hovered = isDrawing() ? null : found;
  if (hovered?.points !== view.hovered?.points) update({ hovered });
}

let framed = null; // the box that the camera was fitted to

function fit() {
  frameBox((framed = sceneBox(view.print?.mesh ?? view.shape)));
  redraw();
}

/** Fit the camera to a new shape, and again if it outgrows the view or is stood up. */
function keepInView() {
  const { middle, sides } = sceneBox(view.print?.mesh ?? view.shape);
  const hasOutgrown = () =>
    sides.some((side, i) => side > framed.sides[i] + 0.2) || distance(middle, framed.middle) > 0.1;
  if (!framed || hasOutgrown()) fit();
}

export function useTool(tool) {
  press($("drag-tools"), tool);
  // A profile and a tube are drawn on the side, so the camera goes there.
  const isSideways = view.frame?.axes[2][1] && ["profile", "handle", "spout"].includes(tool);
  const quarter = Math.PI / 2;
  if (isSideways) lookFrom(0.05, quarter * Math.round(camera.state.azimuth / quarter));
  update({ tool });
}

onView(() => {
  if (view.shape && !view.draft) keepInView();
  redraw();
});
onStart(() => {
  framed = null;
  lookFrom();
  useTool("move");
});
choice($("drag-tools"), useTool);
onDrags(canvas, start, hover);
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (!view.draft) zoom(Math.exp(clamp(event.deltaY, -60, 60) / 500));
  redraw();
});
$("fit").onclick = () => {
  lookFrom();
  if (view.shape) fit();
};
$("ghost").onclick = () => {
  $("ghost").ariaPressed = $("ghost").ariaPressed !== "true";
  redraw();
};
new ResizeObserver(() => {
  if (view.shape) fit();
}).observe($("stage"));
