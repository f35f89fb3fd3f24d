// The user's own files: meshes, contours and saved work. Photos go on to photo.js.

import { upload } from "./api.js";
import { $, element, onFiles, report, whileSaying } from "./dom.js";
import { finish } from "./gallery.js";
import { openPhoto } from "./photo.js";

const PICTURE = /\.(png|jpe?g|webp|bmp|gif|tiff?|heic|heif|avif)$/i;
const BESIDE_A_MESH = /\.(mtl|bin|tga)$/i;

/** Open the shape among `files`; the others are its materials and textures. */
export async function openFiles(files, structure) {
  const beside = files.filter(({ name }) => PICTURE.test(name) || BESIDE_A_MESH.test(name));
  const file = files.find((each) => !beside.includes(each)) ?? files[0];
  if (PICTURE.test(file.name)) return openPhoto(file);
  const options = structure ? { structure } : {};
  const others = beside.filter((each) => each !== file);
  try {
    finish(await whileSaying(`Opening ${file.name}`, () => upload("open", file, options, others)));
  } catch (error) {
    if (error.structures) askForStructure(files, error);
    else report(error);
  }
}

function askForStructure(files, { message, structures }) {
  const open = (name) => {
    $("structures").close();
    openFiles(files, name);
  };
  const buttons = structures.map((name) => element("button", { onclick: () => open(name) }, name));
  $("structure-note").textContent = buttons.length ? `${files[0].name} holds several.` : message;
  $("structure-list").replaceChildren(...buttons);
  $("structure-form").hidden = buttons.length > 0;
  $("structure-form").reset();
  $("structure-form").onsubmit = (event) => {
    event.preventDefault();
    open($("structure").value);
  };
  $("structures").showModal();
}

$("upload").onclick = $("open").onclick = () => $("shape-file").click();
onFiles($("shape-file"), (...files) => openFiles(files));
