// Draws the shape as a draft deforms it, or the print, and only when something has changed.

import { camera } from "./camera.js";
import { $, areSame, say } from "./dom.js";
import { frameOf, sceneBox } from "./frame.js";
import { settings } from "./history.js";
import { familyCoefficients } from "./reach.js";
import { stretchedRange } from "./steps.js";
import { dot } from "./vectors.js";
import { view } from "./view.js";
import { drawFrame, gl, paint, startWebGL } from "./webgl.js";

export const hasWebGL = Boolean(gl);
export const STEEPEST = Math.sin(Math.PI / 4) + 1e-3; // a face that looks down more overhangs
export const FIRST_LAYER_MM = 0.3;

const CLAY = [0.6, 0.78, 0.87];
const NONE = [0, 0, 0, 0];
const NO_STRETCH = [0, 1, 1];
let drawn = []; // what the canvas shows

function common(mesh) {
  const { right, up, back, eye, focal, width, height } = camera.state;
  const lens = [(2 * focal) / width, (2 * focal) / height];
  const turn = [right, up, back];
  return { axes: frameOf(mesh).axes, turn, eye, lens, lift: 0, stretch: NO_STRETCH };
}

const floors = new WeakMap();

/** A square under a mesh, for its shadow or the print bed. */
function floorOf(mesh) {
  if (!floors.has(mesh)) {
    const { middle, sides } = sceneBox(mesh);
    const uv = [-1, -1, -1, 1, 1, 1, 1, -1];
    const corner = (i) => [
      middle[0] + uv[2 * i] * (0.75 * sides[0] + 0.15),
      middle[1] - sides[1] / 2,
      middle[2] + uv[2 * i + 1] * (0.75 * sides[2] + 0.15),
    ];
    const points = [0, 1, 2, 3].flatMap((i) => [...frameOf(mesh).turnBack(corner(i)), 0]);
    const triangles = new Uint32Array([0, 1, 2, 0, 2, 3]);
    floors.set(mesh, { points: new Float32Array(points), uv: new Float32Array(uv), triangles });
  }
  return floors.get(mesh);
}

const paintFloor = (mesh, spacing) =>
  paint("floor", floorOf(mesh), { ...common(mesh), lift: -0.002, spacing }, { isClear: true });

/** The uniforms that deform a `field` as the draft will. */
function deformation(field) {
  const { draft, frame, tool, selected } = view;
  const [amount = NONE, twinAmount = NONE] = (draft?.amounts ?? []).map(
    ({ offset = [0, 0], factor = 1, degrees = 0 }) => [
      ...offset.map((length) => length / frame.size),
      Math.log(factor),
      (degrees * Math.PI) / 180,
    ],
  );
  const inFrame = (heights) => heights.map((height) => (height - frame.centre[2]) / frame.size);
  const isStretching = tool === "stretch" && selected.loop !== null;
  const band = isStretching ? inFrame(stretchedRange(selected.plane)) : [1, 0];
  const stretch = draft?.stretch
    ? [...inFrame(draft.stretch.slice(0, 2)), draft.stretch[2]]
    : NO_STRETCH;
  return { amount, twinAmount, coefficients: familyCoefficients(field, amount), band, stretch };
}

function paintShape(field, ghost) {
  const { shape, stack, textures } = view;
  const groups = field.groups.map(({ count, colour }, i) => ({
    count,
    picture: textures[i],
    uniforms: { material: colour ?? (field.colours ? [1, 1, 1] : CLAY) },
  }));
  const isPainted = shape.colours || shape.groups.some(({ colour }) => colour);
  const lines = (isPainted ? 0.15 : 0.4) * Math.min(1, 40 / stack.heights.length);
  const tint = isPainted ? 0.35 : 0.9;
  paint("solid", field, { ...common(shape), ...deformation(field), lines, tint }, { groups });
  paintFloor(shape, 0);
  if (ghost) paint("ghost", ghost, { ...common(shape), lift: -0.012 }, { isClear: true });
}

function paintPrint({ mesh, millimetres, gridMm, isCut, showsOverhangs }) {
  const { middle, sides } = sceneBox(mesh);
  // The cut is square to the shape, where handles and spouts mostly are.
  const angle = (Math.PI / 2) * Math.round(camera.state.azimuth / (Math.PI / 2));
  const front = [Math.sin(angle), 0, Math.cos(angle)];
  const cut = [...front, isCut ? dot(middle, front) : 1000];
  const bed = middle[1] - sides[1] / 2 + FIRST_LAYER_MM / millimetres;
  paint("print", mesh, { ...common(mesh), cut, bed, steepest: showsOverhangs ? STEEPEST : 2 });
  paintFloor(mesh, gridMm / millimetres);
}

export function drawSolid() {
  if (!gl) return;
  const { shape, draft, print, textures, tool, selected } = view;
  const field = draft?.field ?? (draft?.isShown ? null : view.field) ?? shape;
  const showsGhost = $("ghost").ariaPressed === "true" && (view.ghost !== shape || draft?.amounts);
  const ghost = showsGhost ? view.ghost : null;
  const moves = draft?.amounts ?? draft?.stretch;
  const band = tool === "stretch" && [selected.plane, selected.loop, settings.reach].join();
  const wanted = [shape, field, ghost, moves, band, textures, print, camera.state];
  if (areSame(wanted, drawn)) return;
  drawn = wanted;
  drawFrame(() => shape && (print ? paintPrint(print) : paintShape(field, ghost)));
}

if (gl) {
  startWebGL();
  $("solid").addEventListener("webglcontextlost", (event) => event.preventDefault());
  $("solid").addEventListener("webglcontextrestored", () => {
    startWebGL();
    drawn = [];
    drawSolid();
  });
} else {
  say("This browser has no WebGL 2, so only the loops are drawn. Everything else works.");
}
