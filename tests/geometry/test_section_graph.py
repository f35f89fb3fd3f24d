import numpy as np
import shapely

from loopdraw.geometry.polygons import circle
from loopdraw.geometry.section_graph import SectionGraph, Sections


def graph_of(planes):
    indices = np.repeat(np.arange(len(planes)), [len(plane) for plane in planes])
    loops = [loop for plane in planes for loop in plane]
    return SectionGraph.by_overlap(Sections.of_loops(loops, indices))


def test_links_are_exactly_the_overlaps():
    random = np.random.default_rng(0)
    planes = [
        [circle((0, 0), 1, 7) * random.uniform(0.02, 0.4, 2) + random.random(2) for _ in range(9)]
        for _ in range(6)
    ]
    shapes = [shapely.Polygon(loop) for plane in planes for loop in plane]
    expected = {
        (a, b)
        for a, lower in enumerate(shapes)
        for b, upper in enumerate(shapes)
        if b // 9 == a // 9 + 1 and lower.intersects(upper)
    }
    assert set(map(tuple, graph_of(planes).links.T.tolist())) == expected


def test_a_part_ends_at_a_fork():
    legs = [circle((-1, 0), 0.2), circle((1, 0), 0.2)]
    seat, lamp = circle((0, 0), 2), circle((5, 0), 1)
    graph = graph_of([legs, legs, [seat], [seat, lamp]])
    assert graph.parts().tolist() == [0, 1, 0, 1, 2, 2, 3]
    assert graph.components().tolist() == [0, 0, 0, 0, 0, 0, 1]


def test_a_thin_slanted_rod_is_one_part():
    graph = graph_of([[circle((0.3 * k, 0), 0.1)] for k in range(5)])
    assert graph.parts().max() == 4
    assert graph.with_slanted_links(np.full(6, 0.1)).parts().max() == 0


def test_no_sections_give_an_empty_graph():
    assert graph_of([[], []]).components().size == 0
