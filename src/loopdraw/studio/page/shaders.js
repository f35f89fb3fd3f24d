// The programs that draw the solid, its ghost, a print, and the floor.

/** Where each array of a mesh goes, how many numbers it has for a vertex, and its default. */
export const ATTRIBUTES = {
  points: { size: 4 }, // u, v, height, and the level, which is whole on a plane
  colours: { size: 4, usual: [1, 1, 1, 1] },
  uv: { size: 2 },
  influence: { size: 3 },
  twin: { size: 3 },
  familyU: { size: 4 },
  familyV: { size: 4 },
};

const inputs = Object.entries(ATTRIBUTES).map(
  ([name, { size }], i) => `layout(location = ${i}) in vec${size} ${name};`,
);

// It deforms as `loopdraw.Drag` and `loopdraw.Stretch` do, so a drag costs the page nothing.
const vertex = `#version 300 es
${inputs.join("\n")}
uniform mat3 axes, turn;
uniform vec3 eye;
uniform vec2 lens;
uniform float lift; // towards the camera, so that what lies on the solid is not lost in it
uniform vec4 amount, twinAmount; // offset in u and v, log factor, radians
uniform vec4 coefficients;
uniform vec3 stretch; // low, high, factor
out vec3 spot;
out vec3 paint;
out vec4 marks; // the texture's u and v, the level, and how much it follows
out float height;

vec2 displacement(vec3 own, vec4 by) {
  vec2 arm = points.xy - own.yz;
  float angle = own.x * by.w;
  vec2 turned = cos(angle) * arm + sin(angle) * vec2(-arm.y, arm.x);
  return exp(own.x * by.z) * turned - arm + own.x * by.xy;
}

float stretched(float h) {
  float range = stretch.y - stretch.x, e = min(0.15, stretch.z / 2.0);
  float t = clamp((h - stretch.x) / range, 0.0, 1.0);
  float rise = min(t, e), fall = max(t - 1.0 + e, 0.0);
  float share = (rise * rise - fall * fall) / (2.0 * e) + max(t - e, 0.0);
  return h + (stretch.z - 1.0) * range * share / (1.0 - e);
}

void main() {
  vec2 moved = points.xy + displacement(influence, amount) + displacement(twin, twinAmount)
    + vec2(dot(familyU, coefficients), dot(familyV, coefficients));
  float kinship = min(0.25, 8.0 * length(vec4(familyU.zw, familyV.zw)));
  spot = axes * vec3(moved, stretched(points.z));
  paint = colours.rgb;
  marks = vec4(uv.x, 1.0 - uv.y, points.w, max(max(influence.x, twin.x), kinship));
  height = points.z;
  vec3 seen = (spot - eye) * turn;
  seen += lift * normalize(-seen);
  gl_Position = vec4(seen.xy * lens, -1.002 * seen.z - 0.2, -seen.z);
}`;

// Faces are shaded flat, as they will be printed.
const program = (uniforms, body) => ({
  vertex,
  fragment: `#version 300 es
precision highp float;
in vec3 spot;
in vec3 paint;
in vec4 marks;
in float height;
uniform mat3 turn;
${uniforms}
out vec4 colour;

vec3 faceNormal() { return normalize(cross(dFdx(spot), dFdy(spot))); }

vec4 lit(vec3 surface, vec3 normal) {
  vec3 n = normal * turn;
  float key = max(dot(n, vec3(-0.53, 0.62, 0.58)), 0.0);
  vec3 light = vec3(0.95, 0.98, 1.0) * (0.38 + 0.12 * n.y + 0.24 * abs(n.z))
    + vec3(0.56, 0.53, 0.48) * key;
  return vec4(surface * sqrt(light), 1.0);
}

void main() {${body}}`,
});

export const PROGRAMS = {
  solid: program(
    `uniform vec3 material; uniform sampler2D picture;
    uniform vec2 band; uniform float lines, tint;`,
    `vec3 surface = paint * material * texture(picture, marks.xy).rgb;
    float follows = max(marks.w, step(band.x, height) * step(height, band.y));
    surface = mix(surface, vec3(1.0, 0.76, 0.56), tint * follows);
    surface += 0.4 * tint * follows * (1.0 - follows); // or half way would be a dull grey
    float gap = abs(fract(marks.z + 0.5) - 0.5) / max(fwidth(marks.z), 1e-6);
    float line = lines * max(1.0 - gap, 0.0) * step(1e-4, fwidth(marks.z));
    colour = lit(mix(surface, vec3(0.09, 0.25, 0.37), line), faceNormal());`,
  ),
  ghost: program(
    "",
    `float rim = 1.0 - abs((faceNormal() * turn).z);
    colour = vec4(0.42, 0.47, 0.56, 1.0) * (0.06 + 0.25 * rim * rim);`,
  ),
  // Through a cut, the backs of faces are seen, and stand for the cut itself.
  print: program(
    "uniform vec4 cut; uniform float bed, steepest;",
    `vec3 normal = faceNormal();
    if (dot(spot, cut.xyz) > cut.w) discard;
    bool hangs = -normal.y > steepest && spot.y > bed;
    colour = lit(hangs ? vec3(1.0, 0.3, 0.25) : vec3(0.86, 0.86, 0.83), normal);
    if (!gl_FrontFacing && cut.w < 100.0) colour = vec4(0.09, 0.25, 0.37, 1.0);`,
  ),
  // Its texture coordinates run from -1 to 1. A grid has a line at every `spacing`.
  floor: program(
    "uniform float spacing;",
    `float fade = 1.0 - smoothstep(0.0, 1.0, length(vec2(marks.x, 1.0 - marks.y)));
    vec2 cells = spot.xz / max(spacing, 1e-6);
    vec2 gaps = abs(fract(cells + 0.5) - 0.5) / fwidth(cells);
    float line = max(1.0 - min(gaps.x, gaps.y), 0.0);
    float opacity = spacing > 0.0 ? 0.6 * line * fade : 0.36 * fade * fade;
    colour = vec4(0.17, 0.18, 0.24, 1.0) * opacity;`,
  ),
};
