// A camera that circles the shape, which is centred with longest side 1.

import { $ } from "./dom.js";
import { clamp, dot, minus, plus, times } from "./vectors.js";

const HALF_VIEW = Math.tan((13 * Math.PI) / 180);
const TOOLS_PIXELS = 110; // of the stage's width, which the shape keeps out of

/** `state` is replaced at every change, so a drawing can tell whether it is out of date. */
export const camera = { state: null };

function aim(changes) {
  const { azimuth, elevation, range, target, width, height } = { ...camera.state, ...changes };
  const [ca, sa, ce, se] = [azimuth, elevation].flatMap((angle) => [
    Math.cos(angle),
    Math.sin(angle),
  ]);
  const [right, up, back] = [
    [ca, 0, -sa],
    [-sa * se, ce, -ca * se],
    [sa * ce, se, ca * ce],
  ];
  const focal = height / 2 / HALF_VIEW;
  const eye = plus(target, back, range);
  camera.state = { azimuth, elevation, range, target, width, height, right, up, back, focal, eye };
}

/** Come as near as shows all of a {middle, sides} box, with room for the tools. */
export function frameBox({ middle, sides }) {
  const { clientWidth: width, clientHeight: height } = $("stage");
  const across = Math.hypot(sides[0], sides[2]);
  const tall = 0.64 * sides[1] + 0.22 * across + 0.02;
  const wide = (0.56 * across + 0.04) * (height / Math.max(width - TOOLS_PIXELS, 100));
  aim({ range: Math.max(tall, wide, 0.5) / HALF_VIEW, target: middle, width, height });
}

export const lookFrom = (elevation = 0.4, azimuth = Math.PI / 6) => aim({ elevation, azimuth });

/** Come so near that a length of 1 at the target covers this many pixels. */
export const magnify = (pixels) => aim({ range: Math.max(camera.state.focal / pixels, 0.9) });

export const zoom = (factor) => aim({ range: clamp(camera.state.range * factor, 0.9, 60) });

export function orbit(from, [dx, dy]) {
  aim({
    azimuth: from.azimuth - dx * 0.008,
    elevation: clamp(from.elevation + dy * 0.008, -1.55, 1.55),
  });
}

export function pan(from, [dx, dy]) {
  const perPixel = from.range / from.focal;
  aim({ target: plus(plus(from.target, from.right, -dx * perPixel), from.up, dy * perPixel) });
}

/** A point in space as CSS pixels on the stage. */
export function project(point) {
  const { eye, right, up, back, focal, width, height } = camera.state;
  const arm = minus(point, eye);
  const scale = focal / Math.max(-dot(arm, back), 0.05);
  return [width / 2 + dot(arm, right) * scale, height / 2 - dot(arm, up) * scale];
}

/** The direction from the eye through a pixel. */
export function rayThrough([x, y]) {
  const { right, up, back, focal, width, height } = camera.state;
  return plus(plus(times(back, -focal), right, x - width / 2), up, height / 2 - y);
}

aim({ azimuth: Math.PI / 6, elevation: 0.4, range: 3, target: [0, 0, 0], width: 1, height: 1 });
