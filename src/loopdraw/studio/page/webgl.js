// A thin layer over WebGL 2: programs by name, and arrays and pictures that are uploaded once.

import { $, fitCanvas } from "./dom.js";
import { ATTRIBUTES, PROGRAMS } from "./shaders.js";

const canvas = $("solid");
export const gl = canvas.getContext("webgl2");

let programs, uploads, white;
let used = new Set();

/** Compile the programs; call it again when a lost context is restored. */
export function startWebGL() {
  const linked = Object.entries(PROGRAMS).map(([name, { vertex, fragment }]) => {
    const program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, vertex],
      [gl.FRAGMENT_SHADER, fragment],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    return [name, { program, locations: {} }];
  });
  [programs, uploads] = [Object.fromEntries(linked), new Map()];
  white = new ImageData(new Uint8ClampedArray(4).fill(255), 1);
  gl.enable(gl.DEPTH_TEST);
  gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
}

function bindArray(target, array) {
  const isNew = !uploads.has(array);
  if (isNew) uploads.set(array, gl.createBuffer());
  gl.bindBuffer(target, uploads.get(array));
  if (isNew) gl.bufferData(target, array, gl.STATIC_DRAW);
  used.add(array);
}

function bindPicture(picture) {
  const isNew = !uploads.has(picture);
  if (isNew) uploads.set(picture, gl.createTexture());
  gl.bindTexture(gl.TEXTURE_2D, uploads.get(picture));
  if (isNew) {
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
    gl.generateMipmap(gl.TEXTURE_2D);
  }
  used.add(picture);
}

function setUniforms({ program, locations }, uniforms) {
  for (const [name, value] of Object.entries(uniforms)) {
    if (!(name in locations)) locations[name] = gl.getUniformLocation(program, name);
    const values = [value].flat(2);
    if (values.length === 9) gl.uniformMatrix3fv(locations[name], false, values);
    else gl[`uniform${values.length}fv`](locations[name], values);
  }
}

/** Clear the canvas, call `draw`, and free the uploads that it had no use for. */
export function drawFrame(draw) {
  fitCanvas(canvas);
  gl.viewport(0, 0, canvas.width, canvas.height);
  gl.depthMask(true);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  used = new Set();
  draw();
  for (const [source, upload] of uploads) {
    if (used.has(source)) continue;
    gl[upload instanceof WebGLBuffer ? "deleteBuffer" : "deleteTexture"](upload);
    uploads.delete(source);
  }
}

/** Draw a mesh, whole or in `groups` of {count, picture, uniforms}. A clear one hides nothing. */
export function paint(name, mesh, uniforms, { isClear = false, groups } = {}) {
  gl.useProgram(programs[name].program);
  Object.entries(ATTRIBUTES).forEach(([key, { size, usual = [0, 0, 0, 0] }], i) => {
    gl[mesh[key] ? "enableVertexAttribArray" : "disableVertexAttribArray"](i);
    if (!mesh[key]) return gl.vertexAttrib4fv(i, usual);
    const isBytes = mesh[key] instanceof Uint8Array;
    bindArray(gl.ARRAY_BUFFER, mesh[key]);
    gl.vertexAttribPointer(i, size, isBytes ? gl.UNSIGNED_BYTE : gl.FLOAT, isBytes, 0, 0);
  });
  bindArray(gl.ELEMENT_ARRAY_BUFFER, mesh.triangles);
  setUniforms(programs[name], uniforms);
  gl.depthMask(!isClear);
  for (const feature of [gl.BLEND, gl.CULL_FACE]) gl[isClear ? "enable" : "disable"](feature);
  let first = 0;
  for (const group of groups ?? [{ count: mesh.triangles.length }]) {
    bindPicture(group.picture ?? white);
    setUniforms(programs[name], group.uniforms ?? {});
    gl.drawElements(gl.TRIANGLES, group.count, gl.UNSIGNED_INT, 4 * first);
    first += group.count;
  }
}
