// Between a shape's (u, v, height), its (x, y, z), and the scene, where it stands at size 1.

import { boxAround, dot, minus, plus, times } from "./vectors.js";

export const toSpace = (axis, [u, v, h]) => ({ x: [h, u, v], y: [v, h, u], z: [u, v, h] })[axis];
export const toPlane = (axis, [x, y, z]) => ({ x: [y, z, x], y: [z, x, y], z: [x, y, z] })[axis];

const UNITS = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

/** The frame of a mesh from the server. A patient's head, which is at +z, is turned up. */
export function frameOf({ frame: { axis, centre, size }, patient }) {
  const upright = ([x, y, z]) => (patient ? [x, z, -y] : [x, y, z]);
  const turn = (direction) => upright(toSpace(axis, direction));
  const axes = UNITS.map(turn); // of u, v and height, in the scene
  const turnBack = (direction) => axes.map((each) => dot(each, direction));
  return {
    axis,
    centre,
    size,
    axes,
    turn,
    turnBack,
    place: (point, height) => turn(times(minus([...point, height], centre), 1 / size)),
    unplace: (spot) => plus(centre, turnBack(spot), size),
  };
}

/** The {middle, sides} of a mesh in the scene. */
export const sceneBox = (mesh) => boxAround(mesh.box.map(frameOf(mesh).turn));
