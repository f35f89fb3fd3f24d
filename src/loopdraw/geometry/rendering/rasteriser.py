"""A compiled scanline rasteriser with a z-buffer and deferred shading.

`rasterise` records the nearest face at each sample, and `shade` then lights only those. Lighting
is Lambert's diffuse term and Blinn's (1977) highlight, with gamma 2:

    value² = colour² (ambient + Σ_k visible_k light_k max(n · l_k, 0)) + GLOSS (n · h)^SHININESS

`visible_k` comes from a shadow map (Williams 1978), with percentage-closer filtering (Reeves et al.
1987). A z-buffer holds values that grow towards the viewer, such as 1 / depth, and 0 where empty.
Arrays are C-ordered and writable, so that each function is compiled only once.
"""

import math

import numpy as np

from loopdraw.compiling import kernel, subroutine

CREASE_COSINE = math.cos(math.radians(38))
MOST_NEIGHBOURS = 48  # averaged at one corner, so that high valence is not quadratic
GLOSS, SHININESS = 0.16, 36  # the strength and exponent of the highlight


@kernel(fastmath=True)
def smooth_corners(
    faces: np.ndarray,
    normals: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    corners: np.ndarray,
    out: np.ndarray,
) -> None:
    """Average at each corner the normals of the faces that meet it without a crease.

    `corners[starts[v]:starts[v + 1]]` are the corners at vertex v. Winding is ignored.
    """
    for f in range(len(faces)):
        nx, ny, nz = normals[f, 0], normals[f, 1], normals[f, 2]
        for c in range(3):
            first, last = starts[faces[f, c]], starts[faces[f, c] + 1]
            x, y, z = nx * 1e-18, ny * 1e-18, nz * 1e-18
            for i in range(first, last, 1 + (last - first) // MOST_NEIGHBOURS):
                g = corners[i] // 3
                cosine = nx * normals[g, 0] + ny * normals[g, 1] + nz * normals[g, 2]
                if abs(cosine) > CREASE_COSINE:
                    weight = weights[corners[i]] if cosine > 0 else -weights[corners[i]]
                    x += weight * normals[g, 0]
                    y += weight * normals[g, 1]
                    z += weight * normals[g, 2]
            scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-60)
            out[f, c, 0], out[f, c, 1], out[f, c, 2] = x * scale, y * scale, z * scale


@kernel(fastmath=True)
def rasterise(screen: np.ndarray, faces: np.ndarray, z_buffer: np.ndarray, ids: np.ndarray) -> None:
    """Keep the nearest face at each sample in `ids`. `screen` rows are (column, row, z > 0)."""
    side = len(ids) - 1.0
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        if screen[a, 1] > screen[b, 1]:
            a, b = b, a
        if screen[b, 1] > screen[c, 1]:
            b, c = c, b
        if screen[a, 1] > screen[b, 1]:
            a, b = b, a
        ay, by, cy = screen[a, 1], screen[b, 1], screen[c, 1]
        top, bottom = math.ceil(max(ay, 0.0)), math.ceil(min(cy, side + 1))
        if top >= bottom:
            continue
        ax, bx, cx = screen[a, 0], screen[b, 0], screen[c, 0]
        az, bz, cz = screen[a, 2], screen[b, 2], screen[c, 2]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0 or az <= 0 or bz <= 0 or cz <= 0:
            continue
        per_x = ((bz - az) * (cy - ay) - (cz - az) * (by - ay)) / area
        per_y = ((cz - az) * (bx - ax) - (bz - az) * (cx - ax)) / area
        for y in range(top, bottom):
            left = ax + (cx - ax) * (y - ay) / (cy - ay)
            if y < by:
                right = ax + (bx - ax) * (y - ay) / (by - ay)
            else:
                right = bx + (cx - bx) * (y - by) / (cy - by)
            if left > right:
                left, right = right, left
            # The 1e-7 closes cracks that rounding would open along shared edges.
            for x in range(math.ceil(max(left - 1e-7, 0.0)), math.floor(min(right, side)) + 1):
                near = az + per_x * (x - ax) + per_y * (y - ay)
                if near > z_buffer[y, x]:
                    z_buffer[y, x] = near
                    ids[y, x] = f


@subroutine
def light_reaching(
    maps: np.ndarray, to_maps: np.ndarray, k: int, x: float, y: float, z: float
) -> float:
    """The share of light k that reaches (x, y, z), by its shadow map `maps[k]`."""
    u = to_maps[k, 0, 0] * x + to_maps[k, 0, 1] * y + to_maps[k, 0, 2] * z + to_maps[k, 0, 3]
    v = to_maps[k, 1, 0] * x + to_maps[k, 1, 1] * y + to_maps[k, 1, 2] * z + to_maps[k, 1, 3]
    near = to_maps[k, 2, 0] * x + to_maps[k, 2, 1] * y + to_maps[k, 2, 2] * z + to_maps[k, 2, 3]
    last = maps.shape[1] - 1
    if u < 0 or v < 0 or u >= last or v >= last:
        return 1.0
    i, j = int(v), int(u)
    lit = 0.0
    for di in range(2):
        for dj in range(2):
            blocked = min(max((maps[k, i + di, j + dj] - near - 0.5) * 0.3, 0.0), 1.0)
            lit += (1 - abs(v - i - di)) * (1 - abs(u - j - dj)) * (1 - blocked)
    return lit


@kernel(fastmath=True)
def shadow_at(points: np.ndarray, maps: np.ndarray, to_maps: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[i, k]` with how much of light k is kept from point i."""
    for i in range(len(points)):
        for k in range(len(maps)):
            out[i, k] = 1 - light_reaching(
                maps, to_maps, k, points[i, 0], points[i, 1], points[i, 2]
            )


@kernel(fastmath=True)
def shade(
    ids: np.ndarray,
    samples: int,
    focal: float,
    vertices: np.ndarray,
    faces: np.ndarray,
    normals: np.ndarray,
    rotation: np.ndarray,
    colours: np.ndarray,
    by_pixel: bool,
    lights: np.ndarray,
    ambient: float,
    maps: np.ndarray,
    to_maps: np.ndarray,
    bias: float,
    out: np.ndarray,
) -> None:
    """Fill the RGBA samples `out`, lighting each face once per pixel on the side that is seen.

    Everything is in the camera's frame but `normals`, which `rotation` takes there. `focal` is in
    samples, and the arguments from `lights` to `bias` are a `Lighting`. `colours` has one row,
    or one for each face, or if `by_pixel` one for each pixel.
    """
    middle = (len(ids) - 1) / 2
    for row in range(len(ids)):
        top = row - row % samples
        for column in range(len(ids)):
            f = ids[row, column]
            if f < 0:
                continue
            left = column - column % samples
            i, j = row, column
            if row > top and ids[row - 1, column] == f:
                i = row - 1
            elif column > left and ids[row, column - 1] == f:
                j = column - 1
            if i < row or j < column:
                for channel in range(4):
                    out[row, column, channel] = out[i, j, channel]
                continue

            dx, dy = (column - middle) / focal, (middle - row) / focal  # the ray is (dx, dy, -1)
            nx = ny = nz = total = depth = 0.0
            for c in range(3):
                p, q = faces[f, (c + 1) % 3], faces[f, (c + 2) % 3]
                px, py = vertices[p, 0] + dx * vertices[p, 2], vertices[p, 1] + dy * vertices[p, 2]
                qx, qy = vertices[q, 0] + dx * vertices[q, 2], vertices[q, 1] + dy * vertices[q, 2]
                weight = px * qy - py * qx  # its sign also turns the normal to the camera
                nx += weight * normals[f, c, 0]
                ny += weight * normals[f, c, 1]
                nz += weight * normals[f, c, 2]
                depth -= weight * vertices[faces[f, c], 2]
                total += weight
            depth = depth / total if total != 0 else 0.0
            scale = 1 / math.sqrt(nx * nx + ny * ny + nz * nz + 1e-200)
            nx, ny, nz = (
                (rotation[0, 0] * nx + rotation[0, 1] * ny + rotation[0, 2] * nz) * scale,
                (rotation[1, 0] * nx + rotation[1, 1] * ny + rotation[1, 2] * nz) * scale,
                (rotation[2, 0] * nx + rotation[2, 1] * ny + rotation[2, 2] * nz) * scale,
            )
            x, y, z = dx * depth + bias * nx, dy * depth + bias * ny, bias * nz - depth

            red = green = blue = ambient
            gloss = 0.0
            for k in range(len(lights)):
                power = nx * lights[k, 0] + ny * lights[k, 1] + nz * lights[k, 2]
                if power <= 0:
                    continue
                lit = light_reaching(maps, to_maps, k, x, y, z) if len(maps) else 1.0
                red += power * lit * lights[k, 3]
                green += power * lit * lights[k, 4]
                blue += power * lit * lights[k, 5]
                if k == 0:
                    hx, hy, hz = lights[0, 0] - dx, lights[0, 1] - dy, lights[0, 2] + 1
                    facing = (nx * hx + ny * hy + nz * hz) ** 2 / (hx * hx + hy * hy + hz * hz)
                    gloss = GLOSS * lit * facing ** (SHININESS // 2)
            colour = f if len(colours) > 1 else 0
            if by_pixel:
                colour = (top * (len(ids) // samples) + left) // samples
            for channel, light in enumerate((red, green, blue)):
                value = min(colours[colour, channel] ** 2 * light + gloss, 1.0)
                out[row, column, channel] = int(255 * math.sqrt(value) + 0.5)
            out[row, column, 3] = 255


@kernel(fastmath=True)
def draw_lines(
    screen: np.ndarray,
    ends: np.ndarray,
    colours: np.ndarray,
    radii: np.ndarray,
    slack: float,
    z_buffer: np.ndarray,
    out: np.ndarray,
) -> None:
    """Draw a round-ended line from each point i to point `ends[i]`, in the RGBA `colours[i]`.

    A line shows where it is at most `slack` radii behind what is drawn, and then hides
    what is behind it, itself included, so translucent joints are not painted twice.
    """
    side = len(out) - 1.0
    for a in range(len(screen)):
        b, radius = ends[a], radii[a]
        if screen[a, 2] <= 0 or screen[b, 2] <= 0:
            continue
        ax, ay = screen[a, 0], screen[a, 1]
        dx, dy = screen[b, 0] - ax, screen[b, 1] - ay
        top, bottom = min(ay, ay + dy) - radius, max(ay, ay + dy) + radius
        for y in range(math.ceil(max(top, 0.0)), math.floor(min(bottom, side)) + 1):
            enter, leave = 0.0, 1.0
            if abs(dy) > 1e-9:
                enter = min(max((y - radius - ay) / dy, 0.0), 1.0)
                leave = min(max((y + radius - ay) / dy, 0.0), 1.0)
            left = ax + min(enter * dx, leave * dx) - radius
            right = ax + max(enter * dx, leave * dx) + radius
            for x in range(math.ceil(max(left, 0.0)), math.floor(min(right, side)) + 1):
                t = ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy + 1e-30)
                t = min(max(t, 0.0), 1.0)
                if (x - ax - t * dx) ** 2 + (y - ay - t * dy) ** 2 > radius * radius:
                    continue
                near = (screen[a, 2] + t * (screen[b, 2] - screen[a, 2])) * (1 + slack * radius)
                if near > z_buffer[y, x]:
                    z_buffer[y, x] = near * (1 + slack * radius * 0.5)
                    opacity = colours[a, 3] if out[y, x, 3] else 1.0
                    for channel in range(3):
                        under = out[y, x, channel] * (1 - opacity)
                        out[y, x, channel] = int(under + 255 * colours[a, channel] * opacity)
                    out[y, x, 3] = 255
