"""Sizes past which input is refused at once."""

MAX_FACES = 10_000_000
MAX_PLANES = 4_096
MAX_POINTS_PER_LOOP = 4_096  # when resampling; exact outlines may be longer
MAX_STACK_POINTS = 10_000_000
MAX_JSON_BYTES = 512 * 2**20
MAX_SHAPES_PER_CALL = 100_000
MAX_PICTURE_SIDE = 4_096
MAX_ANIMATION_PIXELS = 2**28  # in all the frames of a turntable, or the cells of a sheet
MAX_SAMPLED_POINTS = 10_000_000  # drawn from one surface
MAX_MESH_BYTES = 4 * 2**30
MAX_COORDINATE = 1e30
MAX_CUTS = 20_000_000  # triangles cut, summed over the planes
MAX_CONTACTS = 5_000_000  # pairs of cuts that touch or nearly do, in one batch of planes
MAX_CONCAVE_CORNERS = 100_000  # of one face
MAX_PAPER_TOKENS = 2_000  # loops in one shape, for the paper's model
MAX_VOXELS_PER_SIDE = 256
MAX_PHOTO_PIXELS = 2**27
MAX_EVALUATED_SHAPES = 10_000  # samples, held-out or training shapes in one report
MAX_UPLOAD_BYTES = 128 * 2**20  # one file, or any other request, to the studio
MAX_INSTANCES = 200_000  # placed objects in one glTF or 3MF file
MAX_LABEL_VOXELS = 2**30  # in a NIfTI or NRRD volume
MAX_CONTOUR_TEXT_BYTES = 256 * 2**20  # a CSL or CSV file
MAX_CONTOUR_PLANES = 512  # sections that are not parallel
MAX_SVG_BYTES = 256 * 2**20
MAX_SVG_ELEMENTS = 200_000  # counting every clone
MAX_POISSON_RESOLUTION = 320
