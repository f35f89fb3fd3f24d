"""Cut away what lies in a region of space: a cavity's walls, or a part of a soup."""

import numpy as np

from loopdraw.editing.influences import slabs_of, walls_of
from loopdraw.editing.outlines import enclosed
from loopdraw.editing.parts import Part, thickness
from loopdraw.editing.patching import patched
from loopdraw.editing.roots import Depths, is_between
from loopdraw.editing.surface import Surface, pieces
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import area_vectors, norms

MARGIN = 0.6  # of a cavity's radius, beyond one gap between planes: how far its walls are sought
FLUSH = 0.1  # of a part's radius: what stands out less is the wall
SCRAP = 0.02  # of its area: a smaller piece that it leaves goes too


def without_cavity(
    surface: Surface, stack: LoopStack, part: Part, limits: tuple[float, float]
) -> Surface:
    """`surface` with a `part`, a chain of holes in its sections, filled in between two heights."""
    own = slabs_of(stack, part)
    radius = min(thickness(enclosed(part.loop)), 3 * own.gap)
    margin, walls = MARGIN * radius + own.gap, walls_of(stack, part, 0.02 * radius)

    def inside(points: np.ndarray) -> np.ndarray:
        """A cavity's surface is nearer to the holes than to the outlines round them."""
        depths = np.clip(-walls.level_distance(points, margin), 1e-3 * margin, margin)
        return is_between(limits, points) & (own.distance(points, 2 * margin) < depths)

    return patched(*surface.parted(inside, own.box(margin), margin))


def without_part(soup: Surface, depths: Depths, radius: float) -> Surface:
    """A soup without a part of about `radius`, which was traced on a solid like it."""
    box = depths.box + np.c_[[-radius, radius]]
    soup, gone = soup.parted(lambda points: depths(points) > FLUSH * radius, box, radius)
    # A face of the wall that passes behind a root stays, as it reaches no depth in the part.
    faces, firsts = soup.welded_faces()
    labels, corners = pieces(faces[gone], len(firsts)), np.unique(faces[gone])
    deep = corners[depths(soup.vertices[firsts[corners]]) > radius]
    gone &= np.isin(labels[faces[:, 0]], labels[deep])
    # The solid lacks the finest details, so they would be left in the air.
    labels = pieces(faces[~gone], len(firsts))[faces]
    areas = norms(area_vectors(soup.vertices, soup.faces))
    small = np.bincount(labels[:, 0], areas * ~gone, len(firsts)) < SCRAP * areas[gone].sum()
    scraps = np.isin(labels[:, 0], labels[gone]) & small[labels[:, 0]]
    return patched(soup, gone | scraps)
