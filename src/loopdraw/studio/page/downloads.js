// Files for the user to keep: the solid, the work, and what replays it.

import { askBytes } from "./api.js";
import { $, choice, element, whileBusy, write } from "./dom.js";
import { current } from "./history.js";
import { printSizes } from "./printing.js";
import { onView, view } from "./view.js";

const format = choice($("formats"), showReplay);

/** A name that is safe as a file's, and as a word on a command line. */
const stem = () =>
  current()
    .title.replace(/[^\p{L}\p{N}_]+/gu, "-")
    .replace(/^-|-$/g, "") || "shape";
const baseEnding = () => (view.shape.isMesh ? "base.ply" : "loops.json");

async function download(kind, ending, sizes = {}) {
  const name = `${stem()}.${ending}`;
  const bytes = await askBytes("download", { work: current(), format: kind, ...sizes });
  // A mesh whose textures are files of their own comes as an archive.
  const isArchive = kind !== "3mf" && new TextDecoder().decode(bytes.slice(0, 4)) === "PK\x03\x04";
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  element("a", { href, download: isArchive ? `${name}.zip` : name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function showReplay() {
  const { model } = current();
  const { height_mm, wall_mm } = printSizes();
  const words = [
    `loopdraw edit ${/^[\w./][\w./-]*$/.test(model) ? model : "MODEL"} ${stem()}.${baseEnding()}`,
    view.shape.isMesh && `--up ${view.shape.up}`,
    `--edits ${stem()}.edits.json -o edited.${format()}`,
    height_mm && `--height-mm ${height_mm}`,
    wall_mm && `--wall-mm ${wall_mm}`,
  ];
  write("replay", words.filter(Boolean).join(" "));
}

onView(() => view.print && showReplay());
$("print-form").onsubmit = (event) => {
  event.preventDefault();
  whileBusy($("download"), () => download(format(), format(), printSizes()));
};
for (const [id, kind, ending] of [
  ["save", "work", () => "studio.json"],
  ["download-base", "base", baseEnding],
  ["download-edits", "edits", () => "edits.json"],
]) {
  $(id).onclick = () => whileBusy($(id), () => download(kind, ending()));
}
