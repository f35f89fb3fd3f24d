// Starting from a side profile, which is drawn here or comes from a file, and is turned round.

import { ask, upload } from "./api.js";
import { $, freshPen, onDrags, onFiles, whileBusy } from "./dom.js";
import { finish } from "./gallery.js";
import { COLOURS } from "./overlay.js";
import { distance, minus, plus, times, unit } from "./vectors.js";

const [dialog, canvas] = [$("lathe"), $("lathe-canvas")];
const SPACING = 5; // pixels between the points of a stroke
const SMOOTHING_PASSES = 8; // which take out a hand's tremor
let stroke = []; // pixels

/** The stroke as (radius, height) in pixels. */
function profile() {
  let points = stroke.map(([x, y]) => [
    Math.abs(x - canvas.clientWidth / 2),
    canvas.clientHeight - y,
  ]);
  for (let pass = 0; pass < SMOOTHING_PASSES; pass++) {
    points = points.map((point, i, all) =>
      all[i - 1] && all[i + 1] ? times(plus(plus(all[i - 1], all[i + 1]), point, 2), 1 / 4) : point,
    );
  }
  return points;
}

function draw() {
  const pen = freshPen(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const side = (sign) => profile().map(([radius, y]) => [width / 2 + sign * radius, height - y]);
  Object.assign(pen, { fillStyle: "#cfe2ec", strokeStyle: COLOURS.chosen, lineWidth: 2.5 });
  if (stroke.length > 1) {
    pen.fill(new Path2D(`M${[...side(1), ...side(-1).reverse()].join("L")}Z`));
    for (const sign of [1, -1]) pen.stroke(new Path2D(`M${side(sign).join("L")}`));
  }
  Object.assign(pen, { strokeStyle: COLOURS.live, lineWidth: 1 }).setLineDash([8, 4]);
  pen.stroke(new Path2D(`M${width / 2} 0v${height}`));
  $("turn").disabled = stroke.length < 3;
}

function startStroke(origin) {
  stroke = [origin];
  const move = (pixel) => {
    while (distance(pixel, stroke.at(-1)) > SPACING) {
      stroke.push(plus(stroke.at(-1), unit(minus(pixel, stroke.at(-1))), SPACING));
    }
    draw();
  };
  return { move, end: draw };
}

const useResult = (button, making) =>
  whileBusy(button, async () => {
    finish(await making(), { isHollow: true });
    dialog.close();
  });

onDrags(canvas, startStroke);
$("from-profile").onclick = () => {
  dialog.showModal();
  draw();
};
$("turn").onclick = () => {
  const points = profile().map((point) => times(point, 1 / canvas.clientHeight));
  useResult($("turn"), () => ask("turn", { profile: points }));
};
$("profile-open").onclick = () => $("profile-file").click();
onFiles($("profile-file"), (file) => useResult($("profile-open"), () => upload("profile", file)));
