// The 2D view of the selected plane: reshape loops, draw new ones, or bring in a drawing.

import { upload } from "./api.js";
import { $, choice, freshPen, oncePerFrame, onDrags, onFiles } from "./dom.js";
import { report, say, travelled, write } from "./dom.js";
import { contains, distanceToLoop, isHole, measure, radiusOf } from "./loops.js";
import { mirror } from "./mirror.js";
import { COLOURS } from "./overlay.js";
import { draftDrag } from "./reach.js";
import { selection } from "./selection.js";
import { deleteLoop, insertLoop, move, pulling, replaceWithDrawing, togglePin } from "./steps.js";
import { boxAround, distance, dot, least, minus, plus, times } from "./vectors.js";
import { WHOLE_PLANE, dragWhenReady, onView } from "./view.js";
import { pinnedPlanes, select, selectPlane, selectedLoops, view, whenReady } from "./view.js";

const canvas = $("section");
const POINT_PIXELS = 9; // how far a press may miss a point
const RING_RADIUS = 0.03; // of the shape's longest side
const HINTS = {
  points: "Drag a point, or drag inside to move the loop",
  draw: "Draw a new loop in one stroke",
  ring: "Click beside the wall to grow a handle there",
};

let paper; // {middle, scale}, and what they were fitted to
let sketch = []; // the loop being drawn, or the ring that a click would add
let pointed = null;

/** The (u, v) directions of the screen's right and down, as the 3D view first has them. */
function screenAxes() {
  const [x, y] = view.frame.axes[2];
  const [right, down] = [x ? [0, 0, -1] : [1, 0, 0], y ? [0, 0, 1] : [0, -1, 0]];
  return [right, down].map((way) => view.frame.turnBack(way).slice(0, 2));
}

const half = () => [paper.width / 2, paper.height / 2];
const fromScreenAxes = ([x, y]) => plus(times(paper.axes[0], x), paper.axes[1], y);
const toPoint = (pixel) =>
  plus(paper.middle, fromScreenAxes(minus(pixel, half())), 1 / paper.scale);

export function toPixel(point) {
  const arm = paper.axes.map((axis) => dot(minus(point, paper.middle), axis));
  return plus(half(), arm, paper.scale);
}

/** Keep the scale for as long as every loop has room around it. */
function fitPaper() {
  const { shape, frame } = view;
  const { clientWidth: width, clientHeight: height } = canvas;
  const corners = shape.box.map(([u, v]) => plus(frame.centre.slice(0, 2), [u, v], frame.size));
  const { middle, sides } = boxAround(corners);
  const [span, room] = [Math.max(...sides), Math.min(width, height)];
  const isSame = paper?.frame === frame && paper.width === width && paper.height === height;
  const needed = isSame && span + 2 * distance(middle, paper.middle) + 0.1 * frame.size;
  if (isSame && needed * paper.scale < room) return;
  const scale = room / (span + 0.3 * frame.size);
  paper = { frame, middle, width, height, scale, axes: screenAxes() };
}

const path = (loops, end = "Z") =>
  new Path2D(loops.map((loop) => `M${loop.map(toPixel).join("L")}${end}`).join(""));
const dots = (points) =>
  path(
    points.map((point) => [point]),
    "h0.01",
  );

function stroke(pen, shape, strokeStyle, lineWidth, dashes = []) {
  Object.assign(pen, { strokeStyle, lineWidth }).setLineDash(dashes);
  pen.stroke(shape);
}

/** As many of a loop's points as can be marked without crowding. */
function spacedOut(loop) {
  const kept = [loop[0]];
  for (const point of loop) {
    if (distance(point, kept.at(-1)) * paper.scale > 1.4 * POINT_PIXELS) kept.push(point);
  }
  return kept;
}

function drawMirror(pen, { normal, middle }) {
  const end = (side) => plus(paper.middle, [side, side], 9 * view.frame.size).with(normal, middle);
  stroke(pen, path([[end(-1), end(1)]], ""), COLOURS.live, 1, [8, 4]);
}

function draw() {
  if (!view.shape || !canvas.clientWidth) return;
  fitPaper();
  const pen = freshPen(canvas);
  const { plane, loop } = view.selected;
  const loops = selectedLoops();
  const original = view.ghost?.stack;
  pen.fillStyle = "#cfe2ec";
  pen.fill(path(loops));
  if (Math.abs(original?.heights[plane] - view.stack.heights[plane]) < view.frame.size / 200) {
    stroke(pen, path(original.loops[plane]), "#9aa3ad", 1, [3, 4]);
  }
  if (mirror()) drawMirror(pen, mirror());
  stroke(pen, path(loops), loop === WHOLE_PLANE ? COLOURS.chosen : COLOURS.loop, 1.3);
  if (loops[loop]) {
    stroke(pen, path([loops[loop]]), COLOURS.chosen, 2);
    if (tool() === "points") {
      const marks = dots(spacedOut(loops[loop]));
      stroke(pen, marks, COLOURS.chosen, 6.5);
      stroke(pen, marks, "white", 3.5);
    }
  }
  if (pointed && !view.draft) stroke(pen, dots([pointed]), COLOURS.chosen, 10);
  if (sketch.length) {
    const sketches = mirror() ? [sketch, mirror().loop(sketch)] : [sketch];
    stroke(pen, path(sketches, tool() === "ring" ? "Z" : ""), COLOURS.chosen, 2);
  }

  Object.assign($("plane"), { max: view.stack.loops.length - 1, value: plane });
  write("plane-value", plane);
  write("section-hint", HINTS[tool()]);
  $("soft").parentElement.hidden = tool() !== "points";
  $("delete").disabled = loop === null;
  $("whole").ariaPressed = loop === WHOLE_PLANE;
  $("pin").ariaPressed = pinnedPlanes().includes(plane);
}

const redraw = oncePerFrame(draw);
const tool = choice($("section-tools"), redraw);

/** The {loop, point} under a pixel; where loops run close, the selected one has the edge. */
function pointAt(pixel) {
  const all = selectedLoops().flatMap((points, loop) => points.map((point) => ({ loop, point })));
  const gap = ({ loop, point }) =>
    distance(toPixel(point), pixel) - (loop === view.selected.loop ? 2 : 0);
  const found = least(all, gap, POINT_PIXELS);
  // The middle of a small loop is left for moving it.
  return found && gap(found) < 0.3 * radiusOf(selectedLoops()[found.loop]) * paper.scale
    ? found
    : null;
}

function loopUnder(pixel) {
  const [loops, point] = [selectedLoops(), toPoint(pixel)];
  const around = [...loops.keys()].filter((i) => contains(loops[i], point) && !isHole(loops[i]));
  return (
    least(loops.keys(), (i) => distanceToLoop(point, loops[i]), POINT_PIXELS / paper.scale) ??
    least(around, (i) => measure(loops[i]).area)
  );
}

function dragLoopOrPoint(origin) {
  const found = pointAt(origin);
  const loop = found?.loop ?? loopUnder(origin);
  if (loop === undefined) return null;
  const isWhole = view.selected.loop === WHOLE_PLANE && !found;
  select(view.selected.plane, isWhole ? WHOLE_PLANE : loop, toPoint(origin));
  const held = selection();
  const shift = found
    ? pulling(held, found.point, $("soft").checked)
    : (offset) => move(held, { offset });
  pointed = null;
  return draftDrag(found ? null : "move", (pixel) =>
    shift(times(fromScreenAxes(travelled(origin, pixel)), 1 / paper.scale)),
  );
}

function ringAround(centre) {
  const spoke = (i) => [Math.cos((i * Math.PI) / 16), Math.sin((i * Math.PI) / 16)];
  return Array.from({ length: 32 }, (_, i) =>
    plus(centre, spoke(i), RING_RADIUS * view.frame.size),
  );
}

function setSketch(points) {
  sketch = points;
  redraw();
}

function addHandle(centre) {
  if (selectedLoops().some((loop) => contains(loop, centre))) {
    say("That is inside the shape. Click beside its wall to grow a handle.");
  } else {
    insertLoop("Add a handle", ringAround(centre));
  }
}

/** A ring or a loop is sketched at once, and added when the edits before it have been made. */
function sketchFrom(origin) {
  const isRing = tool() === "ring";
  setSketch(isRing ? ringAround(toPoint(origin)) : [toPoint(origin)]);
  return {
    move(next) {
      if (isRing) setSketch(ringAround(toPoint(next)));
      else if (distance(toPixel(sketch.at(-1)), next) > 4) setSketch([...sketch, toPoint(next)]);
    },
    end() {
      const drawn = sketch;
      if (drawn.length < 3) say("Hold the button down and draw all round the new loop.");
      else if (isRing) whenReady(() => addHandle(measure(drawn).centre));
      else whenReady(() => insertLoop("Draw a loop", drawn));
      setSketch([]);
    },
    cancel: () => setSketch([]),
  };
}

function start(pixel, { button }, isSecondClick) {
  if (!view.shape || !paper || button !== 0) return null;
  if (tool() === "points") return dragWhenReady(() => dragLoopOrPoint(pixel));
  return isSecondClick && tool() === "ring" ? null : sketchFrom(pixel);
}

function hover(pixel) {
  if (!view.shape || !paper) return;
  const isReshaping = pixel && tool() === "points";
  pointed = isReshaping ? pointAt(pixel)?.point : null;
  const overLoop = () => (loopUnder(pixel) >= 0 ? "move" : "");
  canvas.style.cursor = !isReshaping ? "crosshair" : pointed ? "pointer" : overLoop();
  setSketch(pixel && tool() === "ring" ? ringAround(toPoint(pixel)) : []);
}

export async function importDrawing(file) {
  const outlines = await upload("outlines", file).catch(report);
  if (!outlines) return;
  const upright = outlines.map((loop) => loop.map(([x, y]) => fromScreenAxes([x, -y])));
  whenReady(() => replaceWithDrawing(`Import ${file.name}`, upright));
}

export const toggleWholePlane = () =>
  whenReady(() =>
    select(view.selected.plane, view.selected.loop === WHOLE_PLANE ? 0 : WHOLE_PLANE),
  );

onView(redraw);
onDrags(canvas, start, hover);
new ResizeObserver(redraw).observe(canvas);
onFiles($("svg-file"), importDrawing);
$("import").onclick = () => $("svg-file").click();
$("plane").oninput = () => {
  const plane = $("plane").valueAsNumber;
  whenReady(() => selectPlane(plane));
};
$("whole").onclick = toggleWholePlane;
$("delete").onclick = deleteLoop;
$("pin").onclick = togglePin;
