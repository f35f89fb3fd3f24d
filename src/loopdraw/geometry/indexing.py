"""Index arithmetic for flat arrays: equal rows, connected components, cycles and runs.

Ragged data is stored as consecutive *runs* of one array, with (runs + 1,) *offsets* that say where
each run starts and the last one ends, as in a compressed sparse row matrix.
"""

import numpy as np

from loopdraw.compiling import kernel, subroutine


def label_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct (n, k) `rows` as they first appear, with an open-addressing hash table.

    The items must be 8 bytes wide, and are compared bit for bit.

    Returns:
        Each row's label, and the first row with each label.
    """
    bits = np.ascontiguousarray(rows).view(np.uint64)
    table = np.zeros(2 << len(bits).bit_length(), np.int32)
    labels, firsts = np.empty(len(bits), np.int64), np.empty(len(bits), np.int64)
    return labels, firsts[: _label(bits, table, labels, firsts)]


def without_unused(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh less the vertices that no face uses. A small part of a large mesh is quick."""
    if len(vertices) > faces.size:
        kept, corners = np.unique(faces, return_inverse=True)
        return vertices[kept], corners.reshape(faces.shape)
    used = marked(len(vertices), faces)
    return (vertices, faces) if used.all() else (vertices[used], (np.cumsum(used) - 1)[faces])


def weld(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh with equal vertices merged and unused ones dropped, otherwise in order."""
    vertices, faces = without_unused(vertices, faces)
    vertices = np.add(vertices, 0.0, dtype=np.float64)  # makes -0.0 and 0.0 the same bits
    labels, firsts = label_rows(vertices)
    return vertices[firsts], labels[faces]


def connect(
    count: int, first: np.ndarray, second: np.ndarray, steps: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Connected components, by union-find with path halving (Tarjan and van Leeuwen 1984).

    Args:
        count: The number of items.
        first: (m,) one end of each link.
        second: (m,) its other end.
        steps: (m,) how much an integer level rises from `first` to `second`; 0 by default.

    Returns:
        For each item, the lowest index in its component, and its level above that item.
    """
    roots, levels = np.arange(count), np.zeros(count, np.int64)
    if steps is None:
        steps = np.zeros(len(first), np.int64)
    first, second, steps = (np.ascontiguousarray(a, np.int64) for a in (first, second, steps))
    _unite(first, second, steps, roots, levels)
    return roots, levels


def cycles(following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items of a permutation cycle by cycle, and the offsets of the cycles among them.

    Items that have -1 as their `following` one are left out.
    """
    order, starts = np.empty_like(following), np.empty(len(following) + 1, np.int64)
    count = _walk(following.copy(), order, starts)
    return order[: starts[count]], starts[: count + 1]


def marked(count: int, indices: np.ndarray) -> np.ndarray:
    """`count` booleans that are true at the `indices`; to look up in, far faster than `np.isin`."""
    mask = np.zeros(count, bool)
    mask[indices] = True
    return mask


def successors(starts: np.ndarray) -> np.ndarray:
    """The index of the next point, for each point of closed loops with these offsets."""
    following = np.arange(1, starts[-1] + 1)
    following[starts[1:] - 1] = starts[:-1]
    return following


def owners(starts: np.ndarray) -> np.ndarray:
    """The run that each item is in, for runs with these offsets."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Where runs of these sizes start, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def equal_runs(labels: np.ndarray) -> np.ndarray:
    """The offsets of the runs of equal `labels`."""
    changes = np.ones(len(labels) + 1, bool)
    np.not_equal(labels[1:], labels[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def enumerate_runs(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each item in runs of these sizes: its run, and its index within that run."""
    starts = offsets(sizes)
    run = owners(starts)
    return run, np.arange(len(run)) - starts[run]


@subroutine
def scramble(bits: np.uint64) -> np.uint64:
    """Mix 64 bits into a hash, by xorshift and multiplication."""
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))


@kernel()
def _label(bits: np.ndarray, table: np.ndarray, labels: np.ndarray, firsts: np.ndarray) -> int:
    count, mask = 0, len(table) - 1
    for row in range(len(bits)):
        code = np.uint64(1)
        for column in range(bits.shape[1]):
            code = scramble(code + bits[row, column])
        slot = np.int64(code >> np.uint64(20)) & mask
        while table[slot]:
            other, same = firsts[table[slot] - 1], True
            for column in range(bits.shape[1]):
                same &= bits[row, column] == bits[other, column]
            if same:
                break
            slot = (slot + 1) & mask
        if not table[slot]:
            firsts[count] = row
            count += 1
            table[slot] = count
        labels[row] = table[slot] - 1
    return count


@kernel()
def _unite(
    first: np.ndarray, second: np.ndarray, steps: np.ndarray, up: np.ndarray, levels: np.ndarray
) -> None:
    for link in range(len(first)):
        a, b, rise = first[link], second[link], steps[link]
        while a != b:  # climb from the higher index, with path halving, until it is a root
            if a > b:
                a, b, rise = b, a, -rise
            if up[b] == b:
                up[b], levels[b] = a, rise
                break
            levels[b] += levels[up[b]]
            up[b] = up[up[b]]
            rise -= levels[b]
            b = up[b]
    for item in range(len(up)):
        levels[item] += levels[up[item]]
        up[item] = up[up[item]]


@kernel()
def _walk(following: np.ndarray, order: np.ndarray, starts: np.ndarray) -> int:
    count = filled = 0
    for first in range(len(following)):
        if following[first] >= 0:
            starts[count] = filled
            count += 1
            item = first
            while following[item] >= 0:
                order[filled] = item
                filled += 1
                following[item], item = -1, following[item]
    starts[count] = filled
    return count
