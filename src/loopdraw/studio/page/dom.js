// Small helpers for the page. Text from files and users only ever becomes text nodes.

import { distance, minus } from "./vectors.js";

const SLACK = 3; // pixels: a pointer that is no farther from its start has not moved
const DOUBLE_CLICK_MS = 500;

export const $ = (id) => document.getElementById(id);

/** Whether two lists hold the very same things, so that what was made of one serves for both. */
export const areSame = (a, b) => a.every((item, i) => item === b[i]);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Set a text only if it is new, so that a drag does not lay the page out again. */
export function write(id, text) {
  if ($(id).textContent !== String(text)) $(id).textContent = text;
}

/** Show the button with this `value` as the chosen one of its row. */
export function press(group, value) {
  for (const button of group.children) button.ariaPressed = button.value === value;
}

/** Make a row of buttons a choice of one, and give a function that reads it. */
export function choice(group, onChange = () => {}) {
  group.addEventListener("click", ({ target }) => {
    const chosen = target.closest("button");
    if (!chosen) return;
    press(group, chosen.value);
    onChange(chosen.value);
  });
  return () => group.querySelector('[aria-pressed="true"]').value;
}

let messageTimer;

/** Show a message: plain, a "warning", an "error", or "busy", which stays. No text clears it. */
export function say(text, kind = "") {
  const box = $("message");
  clearTimeout(messageTimer);
  box.togglePopover(false); // shown anew, it lies above any dialog opened since
  if (!text) return;
  Object.assign(box, { textContent: text, className: kind });
  box.showPopover();
  if (kind !== "busy") messageTimer = setTimeout(say, 3500 + 50 * text.length);
}

/** Run `task` under a message, which then goes unless another has taken its place. */
export async function whileSaying(text, task) {
  say(text, "busy");
  try {
    return await task();
  } finally {
    if ($("message").className === "busy") say();
  }
}

export const report = (error) => say(error.message, "error");

/** Run `task` with a spinner on `button`, which takes no second click meanwhile. */
export async function whileBusy(button, task) {
  if (button.classList.contains("busy")) return;
  button.classList.add("busy");
  try {
    await task();
  } catch (error) {
    report(error);
  } finally {
    button.classList.remove("busy");
  }
}

export function onFiles(input, use) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) use(...files);
  });
}

/** A function that runs `draw` before the next frame, once however often it is called. */
export function oncePerFrame(draw) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      draw();
    });
  };
}

/** Give a canvas as many pixels as it covers, and return how many make a CSS pixel. */
export function fitCanvas(canvas) {
  const ratio = Math.min(devicePixelRatio, 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) =>
    Math.round(n * ratio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return ratio;
}

/** A cleared 2D context that draws in CSS pixels. */
export function freshPen(canvas) {
  const ratio = fitCanvas(canvas);
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(ratio, ratio);
  return Object.assign(pen, { lineJoin: "round", lineCap: "round" });
}

/** The pointer's travel from `origin`, which is none if it has come back there. */
export const travelled = (origin, pixel) =>
  distance(pixel, origin) > SLACK ? minus(pixel, origin) : [0, 0];

/**
 * Follow drags on a canvas. `start(point, event, isSecondClick)` may return {move(point),
 * end(moved), cancel()}, all optional; `hover(point)` gets null when the pointer leaves. Escape
 * cancels a drag.
 */
export function onDrags(canvas, start, hover = () => {}) {
  const at = (event) => [event.offsetX, event.offsetY];
  const isNear = (event) => distance(at(event), origin) <= SLACK;
  let drag, origin, moved;
  let pressedAt = -Infinity;
  const cancel = () => {
    drag?.cancel?.();
    drag = null;
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (drag) return;
    const isRepeat = event.timeStamp - pressedAt < DOUBLE_CLICK_MS && !moved && isNear(event);
    [origin, moved, pressedAt] = [at(event), false, event.timeStamp];
    drag = start(origin, event, isRepeat);
    if (drag) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    if (!drag) return hover(at(event));
    moved ||= !isNear(event);
    if (moved) drag.move?.(at(event));
  });
  canvas.addEventListener("pointerup", () => {
    const ended = drag;
    drag = null;
    ended?.end?.(moved);
  });
  canvas.addEventListener("pointerleave", () => hover(null));
  canvas.addEventListener("pointercancel", cancel);
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
}
