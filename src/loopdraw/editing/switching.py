"""`Switch`: from one plane on, go on as another shape."""

from dataclasses import replace

import numpy as np

from loopdraw.editing import influences
from loopdraw.editing.places import loops_alongside
from loopdraw.editing.replacing import cut_across
from loopdraw.editing.shapes import Editable, EditableMesh, EditableStack, Place
from loopdraw.editing.surface import Surface
from loopdraw.editing.warping import Cage, Warp, matches
from loopdraw.errors import InputError
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.stack import LoopStack


def switched(shape: Editable, place: Place, decoded: LoopStack) -> Editable:
    """`shape` below the place, and above it the unit-sized `decoded`, bent to meet it."""
    if any(pin > place.height for pin in shape.pins):
        raise InputError("a Switch would change the pinned planes beyond it")
    if decoded.axis != shape.planes.axis:
        raise InputError(f"the model draws its shapes along {decoded.axis}: edit along that axis")
    planes, k = shape.planes.replace(axis="z"), place.plane
    bounds = shape.bounds if isinstance(shape, EditableMesh) else planes.bounds
    other = decoded.replace(axis="z").from_unit(Frame.around(bounds))
    theirs = EditableStack((), planes.replace(loops=loops_alongside(planes, other)))
    seam = float(planes.heights[max(k - 1, 0)])
    own, there = shape.section(seam), theirs.section(seam)
    if k and (pairs := matches(there, own)):
        influence = influences.near(theirs, Place(seam, k - 1, seam, (), ()), np.zeros(2), None)
        cage = Cage.between([there[i] for i in pairs], [own[j] for j in pairs.values()])
        theirs = theirs.deformed(Warp(influence, {seam: cage}))
    if isinstance(shape, EditableStack):
        loops = [*shape.stack.loops[:k], *theirs.stack.loops[k:]]
        return replace(shape, stack=shape.stack.replace(loops=loops))

    assert isinstance(shape, EditableMesh)
    if k == 0:
        vertices, faces = theirs.triangles
        looks = np.tile(shape.surface.attributes[0], (len(vertices), 1))
        return replace(shape, surface=Surface(vertices, faces, looks, np.zeros(len(faces), int)))
    low, top = seam + shape.slab / 16, planes.extent[1]  # the plane of the seam stays as it is
    piece = LoopStack("z", np.r_[low, planes.heights[k:]], theirs.stack.loops[k - 1 :], (low, top))
    cut = cut_across(shape, seam + shape.slab / 8, top + shape.slab)
    return cut.joined(mesh_triangles(piece, "loft")[:2])
