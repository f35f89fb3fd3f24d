// Starts the page, and holds what belongs to no one panel: the header, keys and drops.

import "./base.js";
import { $, report, write } from "./dom.js";
import "./downloads.js";
import { chooseStart } from "./gallery.js";
import { canRedo, canUndo, current, onWork, redo, resume, undo } from "./history.js";
import "./lathe.js";
import "./list.js";
import "./mixing.js";
import { openFiles } from "./opening.js";
import { closePrint } from "./printing.js";
import { importDrawing, toggleWholePlane } from "./section.js";
import { useTool } from "./stage.js";
import { deleteLoop, togglePin } from "./steps.js";
import { keptHistories, tidy } from "./storage.js";
import "./variations.js";
import { selectPlane, view, whenReady } from "./view.js";

onWork((work) => {
  document.body.classList.add("working");
  document.title = `${work.title} · LoopDraw Studio`;
  write("title", work.title);
  $("undo").disabled = !canUndo();
  $("redo").disabled = !canRedo();
});
$("undo").onclick = undo;
$("redo").onclick = redo;

const stepPlane = (by) => () => whenReady(() => selectPlane(view.selected.plane + by));
const KEYS = {
  "ctrl+z": undo,
  "ctrl+shift+z": redo,
  "ctrl+y": redo,
  "ctrl+s": () => $("save").click(),
  escape: closePrint,
};
const EDITING_KEYS = {
  m: () => useTool("move"),
  s: () => useTool("scale"),
  r: () => useTool("rotate"),
  t: () => useTool("stretch"),
  f: () => useTool("profile"),
  h: () => useTool("handle"),
  a: toggleWholePlane,
  p: togglePin,
  delete: deleteLoop,
  backspace: deleteLoop,
  arrowup: stepPlane(1),
  arrowdown: stepPlane(-1),
};

addEventListener("keydown", (event) => {
  const { ctrlKey, metaKey, shiftKey, altKey, key, target } = event;
  const held = [(ctrlKey || metaKey) && "ctrl", shiftKey && "shift"].filter(Boolean);
  const name = [...held, key.toLowerCase()].join("+");
  const action = KEYS[name] ?? (view.print ? null : EDITING_KEYS[name]);
  const isTaken =
    target.matches('select, [type="number"]') ||
    (target.matches('[type="range"]') && key.startsWith("Arrow"));
  const isDragging = view.draft && !view.draft.isAccepted;
  if (!action || altKey || isTaken || isDragging || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  action();
});

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  if (/\.svg$/i.test(files[0].name) && !$("gallery").open) importDrawing(files[0]);
  else openFiles(files);
});

const kept = await keptHistories().catch(() => []); // a browser may deny all storage
const own = kept.find(({ isOwn }) => isOwn);
if (own) await resume(own).catch(report);
if (!current()) chooseStart();
if (kept.length) tidy();
