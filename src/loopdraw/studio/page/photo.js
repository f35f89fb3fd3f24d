// Starting from a photo: say what it shows, and click the object.

import { server, upload } from "./api.js";
import { $, choice, element, onFiles, press, report, whileSaying } from "./dom.js";
import { finish } from "./gallery.js";
import { current } from "./history.js";

const DRAWING = "";
const [dialog, image] = [$("photo"), $("photo-image")];
let file = null;
let isReading = false;

const kinds = [
  ...server.photos.map((name) => [name, name.replace(/-photo$/, "")]),
  [DRAWING, "drawn profile"],
];
$("photo-kinds").append(
  ...kinds.map(([value, text], i) => element("button", { value, ariaPressed: i === 0 }, text)),
);
const kind = choice($("photo-kinds"));

async function read(point = {}) {
  if (isReading) return;
  isReading = true;
  const [action, options] =
    kind() === DRAWING ? ["profile"] : ["photo", { model: kind(), ...point }];
  try {
    const work = await whileSaying(`Reading ${file.name}`, () => upload(action, file, options));
    if (dialog.open) finish(work, { isHollow: work.model === "vases" });
    dialog.close();
  } catch (error) {
    report(error);
  }
  isReading = false;
}

export function openPhoto(chosen) {
  file = chosen;
  const model = document.querySelector('#gallery[open] #models [aria-pressed="true"]')?.value;
  const fitting = `${(model ?? current()?.model)?.replace(/s$/, "")}-photo`;
  if (server.photos[0]?.endsWith("-photo") && server.photos.includes(fitting)) {
    press($("photo-kinds"), fitting);
  }
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(file);
  if (!dialog.open) dialog.showModal();
}

image.onclick = ({ offsetX, offsetY }) => {
  const scale = image.naturalWidth / image.clientWidth;
  read(scale ? { x: offsetX * scale, y: offsetY * scale } : {});
};
$("photo-whole").onclick = () => read();
$("from-photo").onclick = () => $("photo-file").click();
onFiles($("photo-file"), openPhoto);
