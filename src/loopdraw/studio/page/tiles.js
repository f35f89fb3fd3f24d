// A grid of shapes to choose from.

import { paintThumbnail } from "./api.js";
import { element } from "./dom.js";

/** Fill `grid` with `count` tiles for the promised `works`; a later call takes the grid over. */
export async function showTiles(grid, count, works, choose) {
  const tiles = Array.from({ length: count }, (_, i) =>
    element("button", { disabled: true, ariaLabel: `Shape ${i + 1}` }),
  );
  grid.replaceChildren(...tiles);
  const waiting = await works.then(
    (found) => found.entries(),
    (error) => {
      for (const tile of tiles) tile.remove();
      throw error;
    },
  );
  const paintNext = async () => {
    for (const [i, work] of waiting) {
      if (!tiles[i].clientWidth) return; // replaced or hidden: the server has better things to do
      const image = element("img", { alt: "" });
      await paintThumbnail(image, work, tiles[i].clientWidth);
      Object.assign(tiles[i], { disabled: false, onclick: () => choose(work) }).append(image);
    }
  };
  await Promise.all([paintNext(), paintNext()]);
}
