import numpy as np
import pytest

from handgcn_zoo.skeletons.graph import MEDIAPIPE_EDGES, MEDIAPIPE_JOINTS, adjacency
from tests.support import run_python


def test_edges_are_split_by_their_direction_from_the_centre():
    identity, inward, outward = adjacency([("b", "a"), ("b", "c"), ("d", "b")], "abcd", centre="c")
    np.testing.assert_array_equal(identity, np.eye(4))
    np.testing.assert_array_equal(inward, [[0, 0, 0, 0], [1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]])
    np.testing.assert_array_equal(outward, [[0, 0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0.5, 0, 0]])


def test_an_edge_that_is_disconnected_from_the_centre_has_both_directions():
    _, inward, _ = adjacency([(0, 1), (2, 3)], 4)
    np.testing.assert_array_equal(inward, [[0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]])


def test_mediapipe_finger_bases_connect_to_the_wrist():
    _, inward, _ = adjacency(MEDIAPIPE_EDGES, MEDIAPIPE_JOINTS)
    assert np.flatnonzero(inward[0]).tolist() == [1, 5, 9, 13, 17]


@pytest.mark.parametrize(("edge", "centre"), [(("a", "e"), None), (("a", "b"), "e")])
def test_an_unknown_joint_is_named(edge, centre):
    with pytest.raises(ValueError, match="Unknown joint 'e'"):
        adjacency([edge], "abcd", centre)


def test_modules_that_inference_loads_do_not_import_scipy():
    script = "import sys, handgcn_zoo.skeletons.graph, handgcn_zoo.datasets; print('scipy' in sys.modules)"
    assert run_python("-c", script).stdout.strip() == "False"
