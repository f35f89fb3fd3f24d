// Draws over the solid what the pointer works with: loops, grips, the profile and tubes.

import { camera, project } from "./camera.js";
import { $, freshPen } from "./dom.js";
import { sceneBox } from "./frame.js";
import { edges, isHole } from "./loops.js";
import { mirror } from "./mirror.js";
import { facesCamera, grips, onScreen, profilePixel, profileSides } from "./picking.js";
import { falloff } from "./reach.js";
import { reachLength, selection } from "./selection.js";
import { hasWebGL } from "./solid.js";
import { isDrawing, openTubes, tubePixel } from "./tubes.js";
import { minus, plus } from "./vectors.js";
import { pinnedPlanes, selectedLoops, view } from "./view.js";

export const COLOURS = { loop: "#17405e", live: "#1c7fae", chosen: "#ff5a2a", pin: "#f0b400" };

const GRIP_MARKS = {
  scale: new Path2D("M-5.5 0h11M-3-2.5-5.5 0-3 2.5M3-2.5 5.5 0 3 2.5"),
  rotate: new Path2D("M4.4 1A4.5 4.5 0 1 1 3.7-2.6M4.2-5.4v3h-3"),
};

/** Stroke the loops of each [plane, loops], with the side away from the camera fainter. */
function strokePlanes(pen, planes, colour, width, farOpacity = 0.22, rise = 0) {
  const [near, far] = [new Path2D(), new Path2D()];
  for (const [plane, loops] of planes) {
    for (const loop of loops) {
      const pixels = edges(loop.map((point) => onScreen(point, plane, rise)));
      let last;
      edges(loop).forEach((edge, i) => {
        const path = facesCamera(edge, plane) ? near : far;
        if (path !== last) path.moveTo(...pixels[i][0]);
        path.lineTo(...pixels[i][1]);
        last = path;
      });
    }
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: farOpacity });
  pen.stroke(far);
  pen.globalAlpha = 1;
  pen.stroke(near);
}

function drawGrip(pen, { tool, pixel, anchor }) {
  Object.assign(pen, { strokeStyle: COLOURS.chosen, fillStyle: "white", lineWidth: 1.5 });
  pen.stroke(new Path2D(`M${anchor}L${pixel}`));
  pen.save();
  pen.translate(...pixel);
  if (tool === "scale") pen.rotate(Math.atan2(pixel[1] - anchor[1], pixel[0] - anchor[0]));
  pen.beginPath();
  pen.arc(0, 0, 11, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
  pen.stroke(GRIP_MARKS[tool]);
  pen.restore();
}

function drawDots(pen, pixels, radius) {
  Object.assign(pen, { strokeStyle: COLOURS.chosen, fillStyle: "white", lineWidth: 1.5 });
  for (const [x, y] of pixels) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
}

/** A Catmull-Rom curve through pixels. */
function curveThrough(pixels) {
  const slope = (i) => minus(pixels[i + 1] ?? pixels[i], pixels[i - 1] ?? pixels[i]);
  const piece = (pixel, i) =>
    `C${plus(pixels[i], slope(i), 1 / 6)} ${plus(pixel, slope(i + 1), -1 / 6)} ${pixel}`;
  return new Path2D(`M${pixels[0]}${pixels.slice(1).map(piece).join("")}`);
}

function drawProfile(pen) {
  const { stack, selected, draft } = view;
  const factorAt = (plane) =>
    (draft?.amounts?.[0].factor ?? 1) **
    falloff((stack.heights[plane] - stack.heights[selected.plane]) / reachLength());
  for (const side of profileSides().filter((points) => points.length)) {
    const pixels = side.map((point) => profilePixel(point, factorAt(point.plane)));
    Object.assign(pen, { strokeStyle: COLOURS.chosen, lineWidth: 2 });
    pen.stroke(new Path2D(`M${pixels.join("L")}`));
    const every = Math.ceil(pixels.length / 20);
    const spaced = pixels.filter((_, i) => i % every === 0);
    const chosen = pixels.filter((_, i) => side[i].plane === selected.plane);
    drawDots(pen, spaced, 3.5);
    drawDots(pen, chosen, 6.5);
  }
}

function drawTubes(pen) {
  const drafted = view.draft?.tube;
  if (drafted) {
    const { focal, range } = camera.state;
    const lineWidth = (2 * drafted.radius * focal) / range / view.frame.size;
    Object.assign(pen, { strokeStyle: `${COLOURS.chosen}99`, lineWidth });
    for (const path of [drafted.path, mirror() && drafted.path.map(mirror().point)]) {
      if (path) pen.stroke(curveThrough(path.map(tubePixel)));
    }
  }
  for (const tube of openTubes()) {
    drawDots(pen, (tube.index === drafted?.index ? drafted : tube).path.map(tubePixel), 6);
  }
}

function drawSelection(pen) {
  const { selected, draft } = view;
  const { plane } = selected;
  const loops = selectedLoops();
  const { targets } = selection();
  const chosen = targets.length ? targets.flatMap(({ group }) => group) : [selected.loop];
  // Holes would show through the wall, so they are drawn only while they move.
  const shown = chosen.filter(
    (i) => loops[i] && (draft || i === selected.loop || !isHole(loops[i])),
  );
  const lines = [[plane, shown.map((i) => loops[i])]];
  if (pinnedPlanes().includes(plane)) strokePlanes(pen, lines, COLOURS.pin, 7, 0.1);
  strokePlanes(pen, lines, COLOURS.chosen, 3, draft ? 0.6 : 0.25, draft?.rise);
  for (const grip of grips()) drawGrip(pen, grip);
}

/** A line beside the print that gives its height. */
function drawHeight(pen, { mesh, millimetres }) {
  const { middle, sides } = sceneBox(mesh);
  const beside = plus(middle, camera.state.right, Math.hypot(sides[0], sides[2]) * 0.42 + 0.06);
  const ends = [0.5, -0.5].map((share) => project(plus(beside, [0, sides[1], 0], share)));
  // It keeps far enough from the edge for its text.
  const x = Math.min(Math.max(ends[0][0], ends[1][0]), camera.state.width - 36);
  const [top, foot] = ends.map(([, y]) => [x, y]);
  Object.assign(pen, { strokeStyle: COLOURS.loop, fillStyle: COLOURS.loop, lineWidth: 1 });
  pen.stroke(new Path2D(`M${top}L${foot}M${top}m-5 0h10M${foot}m-5 0h10`));
  Object.assign(pen, { font: "600 13px sans-serif", textAlign: "center" });
  pen.fillText(`${Number((sides[1] * millimetres).toPrecision(3))} mm`, top[0], top[1] - 8);
}

export function drawOverlay() {
  const pen = freshPen($("overlay"));
  if (!view.shape) return;
  if (view.print) return drawHeight(pen, view.print);
  const { stack, hovered, marked, draft, tool } = view;
  const outlines = (planes) =>
    planes.map((plane) => [plane, (stack.loops[plane] ?? []).filter((loop) => !isHole(loop))]);
  // A hairline is many times cheaper to stroke than any wider line.
  if (!hasWebGL) strokePlanes(pen, outlines([...stack.loops.keys()]), COLOURS.live, 1, 0.3);
  if (!draft?.stretch) strokePlanes(pen, outlines(pinnedPlanes()), COLOURS.pin, 3.5);
  strokePlanes(pen, outlines(marked), COLOURS.chosen, 1.5, 0.1);
  if (hovered) strokePlanes(pen, [[hovered.plane, [hovered.points]]], "white", 3);
  if (isDrawing()) drawTubes(pen);
  else if (tool === "profile") drawProfile(pen);
  else if (!draft?.isShown) drawSelection(pen);
}
