from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from protoloupe.analysis.drawing import layers
from protoloupe.analysis.drawing.layout import lay_out


@st.composite
def graphs(draw):
    """With cycles, loops and loose nodes."""
    sizes = draw(st.lists(st.tuples(st.integers(56, 260), st.integers(24, 120)), min_size=1, max_size=14))
    node = st.integers(0, len(sizes) - 1)
    return sizes, draw(st.lists(st.tuples(node, node), max_size=24))


def overlap(box, left, top, right, bottom):
    return left < box.x + box.width and right > box.x and top < box.bottom - 1e-6 and bottom > box.y + 1e-6


@given(graphs())
def test_nodes_keep_their_sizes_and_nothing_covers_one(graph):
    sizes, pairs = graph
    layout = lay_out(sizes, pairs)
    assert [(box.width, box.height) for box in layout.boxes] == sizes
    assert all(
        0 <= box.x <= layout.width - box.width and 0 <= box.y < box.bottom <= layout.height for box in layout.boxes
    )
    assert not any(overlap(a, b.x, b.y, b.x + b.width, b.bottom) for a, b in combinations(layout.boxes, 2))
    assert layout.routes.keys() == set(pairs)
    for ends, route in layout.routes.items():
        for node, (x, y) in zip(ends, (route[0], route[-1]), strict=True):
            box = layout.boxes[node]
            assert box.x <= x <= box.x + box.width
            assert min(abs(y - box.y), abs(y - box.bottom)) < 1e-6
        for a, b in pairwise(route):
            assert not any(overlap(box, *map(min, a, b), *map(max, a, b)) for box in layout.boxes)


@given(graphs())
def test_without_cycles_every_edge_points_down(graph):
    sizes, pairs = graph
    pairs = [(a, b) for a, b in pairs if a > b]
    boxes = lay_out(sizes, pairs).boxes
    assert all(boxes[a].bottom < boxes[b].y for a, b in pairs)


def test_a_chain_is_straight():
    boxes = lay_out([(60, 24), (200, 60), (90, 24)], [(0, 1), (1, 2)]).boxes
    assert len({box.middle for box in boxes}) == 1


def test_a_value_that_feeds_every_layer_takes_one_lane():
    chain = list(pairwise(range(1, 200)))
    assert lay_out([(60, 24)] * 200, chain + [(0, each) for each in range(2, 200, 3)]).width < 500


def test_a_deep_stack_of_blocks_does_not_drift_sideways():
    def width(blocks):
        shape = [(0, 1), (0, 2), (0, 3), (1, 4), (2, 4), (4, 5), (3, 5), (5, 6), (0, 6)]
        pairs = [(1 + 6 * at + a, 1 + 6 * at + b) for at in range(blocks) for a, b in shape]
        mask = [(0, 5 + 6 * at) for at in range(blocks)]
        return lay_out([(60, 24)] * (6 * blocks + 2), pairs + mask).width

    assert width(60) < 1.5 * width(3)


def test_edges_past_the_limit_on_lanes_are_still_drawn(monkeypatch):
    monkeypatch.setattr(layers, "_MAX_LANE_CELLS", 3)
    pairs = [*pairwise(range(12)), *((each, 11 - each) for each in range(5))]
    assert lay_out([(60, 24)] * 12, pairs).routes.keys() == set(pairs)


def test_an_empty_graph():
    assert lay_out([], []).boxes == []
