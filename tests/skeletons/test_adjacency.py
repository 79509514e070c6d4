import itertools

import numpy as np

from handgcn_zoo.skeletons import graph


def test_hg_gcn_adjacency_has_the_papers_edges():
    assert np.count_nonzero(graph.create_row_normalized_adjacency(graph.BONES, 22)) == 22 + 2 * 21
    edges = [*graph.BONES, *itertools.chain(*graph.ADDED_EDGES.values())]
    adjacency = graph.create_row_normalized_adjacency(edges, 22)[0]
    assert np.count_nonzero(adjacency) == 22 + 2 * (21 + 14)
    assert np.flatnonzero(adjacency[5]).tolist() == [3, 4, 5, 6]
    np.testing.assert_allclose(adjacency.sum(axis=1), 1, atol=1e-6)
