"""Converting a tracker's joints, axes and units to hand space."""

import itertools

import numpy as np

from handgcn_zoo.skeletons.coordinates import (
    CAMERA_DISTANCE,
    FINGERS,
    FROM_CAMERA,
    JOINT_COUNT,
    MIDDLE_BASE,
    PALM,
    PALM_LENGTH,
    WRIST,
    compute_palm_length,
)
from handgcn_zoo.skeletons.layouts import LAYOUTS, Layout, ReadOptions
from handgcn_zoo.transforms.tracking import drop_invalid_hands
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

DEFAULT_IMAGE_SIZE = (640, 480)
_IDENTITY = np.eye(3, dtype=np.float32)
_DEFAULT_HAND_POSITION = np.array([0, 0, CAMERA_DISTANCE], np.float32) @ FROM_CAMERA
_MAX_SAMPLE_COUNT = 200

_KNUCKLES = [finger[0] for finger in FINGERS[1:]]
_NEIGHBOUR_PAIRS = [pair for chain in (*FINGERS, _KNUCKLES) for pair in itertools.pairwise(chain)]
_ALL_PAIRS = list(itertools.combinations(range(JOINT_COUNT), 2))
_FIRST_JOINTS, _SECOND_JOINTS = np.transpose(_NEIGHBOUR_PAIRS + _ALL_PAIRS)
_ONE_HOT_JOINTS = np.eye(JOINT_COUNT, dtype=np.float32)
_TO_PAIR_DIFFERENCES = _ONE_HOT_JOINTS[_FIRST_JOINTS] - _ONE_HOT_JOINTS[_SECOND_JOINTS]
_PALM_PAIR_INDEX = _ALL_PAIRS.index((WRIST, MIDDLE_BASE))
_FIRST_FINGER_PAIR_INDEX = _ALL_PAIRS.index((FINGERS[0][0], FINGERS[0][1]))
_MAX_LINK_RATIO = 0.75
"""In a hand, the mean distance of neighbouring joints is below this fraction of the mean distance of all joints."""
_MAX_LINK_SPREAD = 4.5
"""In a hand, no neighbouring joints are this many times as far apart as the median pair."""
_MAX_PALM_RATIO = 2.5
"""In a hand, the palm is less than this many times as long as the largest distance between finger joints."""

_MEDIAPIPE = LAYOUTS["mediapipe"]
_ROTATION = _MEDIAPIPE.map_axes(_IDENTITY) @ FROM_CAMERA
FROM_LANDMARKS = np.kron(_MEDIAPIPE.map_joints(np.eye(_MEDIAPIPE.count, dtype=np.float32)).T, _ROTATION)
"""The linear part of `convert_to_hand_space`: from the 63 numbers of an unmirrored square image to hand space's 66."""
TO_LANDMARKS = np.kron(np.delete(_ONE_HOT_JOINTS, PALM, axis=1), np.linalg.inv(_ROTATION))
"""The inverse of `FROM_LANDMARKS`."""


def convert_to_hand_space(points: Array, layout: Layout, options: ReadOptions, live: bool = False) -> Array:
    """Convert a tracker's `(frames, hands, count, 3)`, NaN where a hand is absent, to hand space.

    Args:
        points: The tracker's coordinates, with at least one hand present.
        layout: The layout of `points`.
        options: The image's size and mirroring.
        live: Convert each frame independently of the others. The hand then keeps its size and position in the
            image, which the networks standardise.
    """
    is_image = layout.space == "image"
    joints = layout.map_joints(points)
    _mask_duplicate_hands(joints)
    is_present = ~np.isnan(joints[..., 0, 0])
    if is_image:
        joints = _convert_to_image_widths(joints, joints[is_present], options.image_size, layout.path)
    axis_matrix = _create_axis_matrix(layout, options.mirrored)
    if not layout.wrist:
        _extrapolate_wrist(joints)
    joints = (joints.reshape(-1, 3) @ axis_matrix).reshape(joints.shape)
    if live:
        return joints * np.float32(CAMERA_DISTANCE) + _DEFAULT_HAND_POSITION if is_image else joints

    scale = PALM_LENGTH / float(_compute_median(compute_palm_length(joints[is_present])))
    if not is_image:  # The unit is metres, centimetres or millimetres. An image has none, so the palm defines it.
        scale = 10.0 ** round(np.log10(scale))
    joints *= np.float32(scale)
    if layout.space != "hand":
        mean_position = joints[:, :, PALM][is_present].mean(axis=0)
        joints += np.full((JOINT_COUNT, 3), _DEFAULT_HAND_POSITION - mean_position)
    return joints


def compute_shape_error(hands: Array) -> float:
    """Return how far `(hands, 22, 3)` is from a hand's shape, in any unit. Hands, fists included, are below 1.

    In a hand, the joints of a finger and the knuckles lie near their neighbours, at similar distances. In numbers
    that were split into joints incorrectly they do not.
    """
    x_squared, y_squared, z_squared = np.square(_TO_PAIR_DIFFERENCES @ hands.T)
    distances = np.sqrt(x_squared + y_squared + z_squared) + 1e-20
    link_lengths = distances[: len(_NEIGHBOUR_PAIRS)]
    pair_distances = distances[len(_NEIGHBOUR_PAIRS) :]
    finger_extents = pair_distances[_FIRST_FINGER_PAIR_INDEX:].max(axis=0)
    palm_error = _compute_median(pair_distances[_PALM_PAIR_INDEX] / finger_extents) / _MAX_PALM_RATIO
    if palm_error >= 1:
        return float(palm_error)
    link_ratio = _compute_median(link_lengths.sum(axis=0) / pair_distances.sum(axis=0))
    length_error = link_ratio * JOINT_COUNT**2 / (2 * len(link_lengths)) / _MAX_LINK_RATIO
    spread_error = _compute_median(link_lengths.max(axis=0) / _compute_median(link_lengths)) / _MAX_LINK_SPREAD
    # The last term breaks the tie between layouts that differ only in the order of wrist and palm.
    return float(max(length_error, spread_error) + length_error / 100)


def has_subtracted_path(hands: Array) -> bool:
    """Tell whether image landmarks, `(hands, 22, 3)`, were translated so that the hand is always at the origin."""
    joints, extents = _sample_hands(hands)
    xy = joints[:, :2]
    extent = extents[:2].max()
    is_box_relative = len(hands) > 2 and np.abs(xy.min(axis=0)).max() < 1e-3 * extent
    if is_box_relative:
        return True
    is_near_origin = _compute_median(np.hypot(*xy.sum(axis=0))) < JOINT_COUNT * extent
    is_wrist_relative = not xy[WRIST].any()
    # World landmarks are near the origin. So is a hand in the image's corner, but its wrist's depth is 0.
    has_wrist_depth = np.abs(joints[WRIST, 2]).max() > 0.01 * extent
    return bool(is_near_origin and (is_wrist_relative or has_wrist_depth))


def has_relative_depth(hands: Array) -> bool:
    """Tell whether one joint of `(hands, joints, 3)` has a position but never a depth, as an image landmark's wrist."""
    joints, extents = _sample_hands(hands)
    is_zero = np.abs(joints).max(axis=-1) < 1e-3 * extents[2]
    return bool((is_zero[:, 2] & ~is_zero[:, 0]).any())


def _compute_median(values: Array) -> Array:
    """Return the median along the first axis, without the call overhead of `numpy.median`."""
    sorted_values = np.sort(values, axis=0)
    return (sorted_values[len(values) // 2] + sorted_values[(len(values) - 1) // 2]) / 2


def _sample_hands(hands: Array) -> tuple[Array, Array]:
    """Return evenly spaced hands as `(22, 3, hands)`, and their median extent on each axis."""
    stride = 1 + len(hands) // _MAX_SAMPLE_COUNT
    # NumPy is slow along a short last axis.
    joints = np.ascontiguousarray(hands[::stride].transpose(1, 2, 0))
    extents = joints.max(axis=0) - joints.min(axis=0)
    return joints, _compute_median(extents.T)


def _mask_duplicate_hands(joints: Array) -> None:
    """Set the second hand to NaN, in place, in frames where the tracker reported one hand twice."""
    if joints.shape[1] != 2:
        return
    indices = np.flatnonzero(~np.isnan(joints[..., 0, 0]).any(axis=1))
    if len(indices):
        valid_hands = drop_invalid_hands(np, joints[indices].reshape(len(indices), 2, -1))
        joints[indices[~valid_hands[:, 1].any(axis=1)], 1] = np.nan


def _create_axis_matrix(layout: Layout, mirrored: bool | None) -> Array:
    """Return the 3x3 matrix from the tracker's axes to those of hand space."""
    matrix = layout.map_axes(_IDENTITY)
    uses_camera = layout.space == "image" if layout.camera is None else layout.camera
    if uses_camera and mirrored is None:
        raise HandGCNError(
            "was the image flipped before tracking, as selfie views are? No file shows it, and it exchanges left "
            "and right. Pass --mirrored or --no-mirrored (mirrored=True or False)."
        )
    if uses_camera and mirrored:
        matrix[:, 0] *= -1
    return matrix if layout.space == "hand" else matrix @ FROM_CAMERA


def _convert_to_image_widths(joints: Array, hands: Array, image_size: tuple[int, int] | None, has_path: bool) -> Array:
    """Return image landmarks relative to the image's centre, with all three axes in image widths."""
    width, height = image_size or DEFAULT_IMAGE_SIZE
    _, extents = _sample_hands(hands)
    extent = extents[:2].max()
    # A hand that was centred may also have been rescaled to an extent of a few units.
    max_normalized_extent = 2 if has_path else 10
    if extent < max_normalized_extent:
        units = (1.0, width / height, 1.0)
        centre = (0.5, 0.5, 0.0)
    elif image_size is None and extents[2]:
        raise HandGCNError(
            f"MediaPipe's x and y lie between 0 and 1, but this hand is {extent:.0f} across. If they are pixels, "
            "pass --image-size WxH (image_size=); if they are lengths, describe the tracker with --layout FILE."
        )
    else:
        # Programs that multiply x and y by the image's size often leave z normalised.
        units = (width, width, width if extents[2] > 2 else 1)
        centre = (width / 2, height / 2, 0)
    return (joints - np.full((JOINT_COUNT, 3), centre, np.float32)) / np.full((JOINT_COUNT, 3), units, np.float32)


def _extrapolate_wrist(joints: Array) -> None:
    """Move the first joint, in place, from the palm's centre to the wrist. In SFINGE 3D it is there already."""
    base = joints[..., MIDDLE_BASE, :]
    base_to_wrist = joints[..., WRIST, :] - base
    bones = np.diff(joints[..., MIDDLE_BASE : MIDDLE_BASE + 4, :], axis=-2)
    finger_length = np.linalg.norm(bones, axis=-1).sum(axis=-1)
    base_to_wrist *= np.maximum(finger_length / np.linalg.norm(base_to_wrist, axis=-1), 1)[..., None]
    joints[..., WRIST, :] = base + base_to_wrist
    joints[..., PALM, :] = base + base_to_wrist / 2
