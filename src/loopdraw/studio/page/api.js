// Requests to the local server. Each may be repeated, so one that finds it stopped just waits.

import { $, report, say } from "./dom.js";
import { keptBase } from "./storage.js";

const RETRY_MS = 500;
const ARRAY_TYPES = { float32: Float32Array, uint32: Uint32Array, uint8: Uint8Array };

/** The server understood and said no, so asking again would not help. */
export class Refusal extends Error {}

async function fetchPatiently(route, body) {
  for (;;) {
    try {
      const response = await fetch(`api/${route}`, { method: "POST", body });
      const bytes = await response.arrayBuffer();
      $("offline").togglePopover(false);
      return { response, bytes };
    } catch {
      // A file that can no longer be read fails in the same way as a server that has stopped.
      if (body instanceof Blob) await body.slice(0, 1).arrayBuffer();
      $("offline").togglePopover(true);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

const parse = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

async function post(route, body) {
  const { response, bytes } = await fetchPatiently(route, body);
  const warnings = response.headers.get("LoopDraw-Warnings");
  if (response.ok) {
    if (warnings) say(JSON.parse(warnings).join("\n"), "warning");
    return bytes;
  }
  const { error, missing, structures } = parse(bytes);
  if (!missing) throw Object.assign(new Refusal(error), { structures });
  const base = await keptBase(missing);
  if (!base || parse(await post("restore", base)) !== missing) {
    throw new Refusal("That shape was lost when the studio stopped. Make it again.");
  }
  return post(route, body);
}

export const askBytes = (action, values) => post(action, JSON.stringify(values));
export const ask = async (action, values = {}) => parse(await askBytes(action, values));

/** An answer that is a header and typed arrays, as one object. */
export async function askArrays(action, values) {
  const bytes = await askBytes(action, values);
  let offset = 4 + new Uint32Array(bytes, 0, 1)[0];
  const { arrays, ...answer } = parse(bytes.slice(4, offset));
  for (const [name, type, length] of arrays) {
    answer[name] = new ARRAY_TYPES[type](bytes, offset, length);
    offset += answer[name].byteLength;
  }
  return answer;
}

export const server = await ask("hello");

/** Send a `file`, followed by any that it refers to. */
export async function upload(action, file, options = {}, beside = []) {
  const body = new Blob([file, ...beside]);
  if (body.size > server.limit) {
    throw new Refusal(`${file.name}: is past the studio's limit of ${server.limit / 2 ** 20} MB`);
  }
  const listed = JSON.stringify(beside.map(({ name, size }) => [name, size]));
  const query = new URLSearchParams({ name: file.name, beside: listed, ...options });
  return parse(await post(`${action}?${query}`, body));
}

/** Put a picture of `work` into `image`, in colour between two `marked` shares of its length. */
export async function paintThumbnail(image, work, width, marked) {
  const size = Math.round(width * Math.min(devicePixelRatio, 2));
  const bytes = await askBytes("picture", { work, size, marked });
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(new Blob([bytes], { type: "image/png" }));
}

/** Run `task` for one value at a time. Of those that come meanwhile, only the last is kept. */
export function newestOnly(task) {
  let waiting = null;
  let running = false;
  return async (...values) => {
    waiting = values;
    if (running) return;
    running = true;
    while (waiting) {
      const next = waiting;
      waiting = null;
      await task(...next).catch(report);
    }
    running = false;
  };
}

export const randomSeed = () => Math.floor(Math.random() * 2 ** 31);
