"""Random augmentation of clips, vectorised over the batch."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from handgcn_zoo.skeletons.coordinates import (
    CAMERA_DISTANCE,
    FINGERS,
    JOINT_COUNT,
    PALM_LENGTH,
)
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    check_hand,
)
from handgcn_zoo.transforms.rotation import create_rotation_matrices
from handgcn_zoo.utils.typing import Array

Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]

_FINGER_SELECTORS = np.eye(JOINT_COUNT)[np.array(FINGERS)]
FINGERTIP_WEIGHTS = np.einsum("fkj,k->jf", _FINGER_SELECTORS, (0.2, 0.5, 0.8, 1)).astype(np.float32)
"""`(22, 5)`: each joint's displacement for a unit displacement of each fingertip."""


class Augmentation(BaseModel):
    """The range of each random transform. Every amount is drawn independently for each clip; 0 disables it.

    With another skeleton, the palm is its `centre`, and metres are its own unit. `tremor` and `flatten` need a hand.

    Attributes:
        rotation: Largest rotation of the whole scene about each axis, in degrees.
        scale: Largest relative stretch along each axis, about the palm's mean position.
        origin_scale: Largest relative stretch of each raw coordinate about the origin, which also moves the hand.
        crop: Largest fraction of the clip cut from each end.
        hold: Largest fraction added at each end by holding the first or last frame.
        warp: Largest relative change of speed within the clip.
        noise: Largest standard deviation of each joint's jitter, in metres.
        hand_rotation: Largest rotation of the hand about its palm, with its path unchanged, in degrees.
        path_scale: The palm's path is scaled by up to `exp(±path_scale)`, with the hand unchanged.
        proportions: Largest relative change of each bone's length.
        shift: Largest translation of the whole scene along each axis, in metres.
        drift: Standard deviation of a slow movement added to the path, in metres.
        sway: Largest standard deviation of a slow error in each joint, as a fraction of its distance from the palm.
        tremor: Largest standard deviation of a tracker's high-frequency errors in fingers and hand shape, in
            palm lengths. They come in bursts, and mask the boundary between a recording and a synthetic pause.
        flatten: Probability of monocular depth: the path's depth shows only as size, and the hand's is rescaled.
        steady: Probability that the pose is smoothed over time, as by a tracker with a low-pass filter.
        frame_step: The clip is read at up to this many times lower a frame rate.
        lone_hand: Probability that a two-hand clip loses its less active hand.
        mirror: Probability of mirroring the clip. SHREC'17's directional labels are exchanged to match.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    rotation: Amount = 15
    scale: Fraction = 0.15
    # Not stored while 0: an unfinished fine-tune's directory is named after its recipe's text.
    origin_scale: Fraction = Field(default=0, exclude_if=lambda value: value == 0)
    crop: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    hold: Fraction = 0
    warp: Fraction = 0.4
    noise: Amount = 0.002
    hand_rotation: Amount = 0
    path_scale: Amount = 0
    proportions: Fraction = 0
    shift: Amount = 0
    drift: Amount = 0
    sway: Fraction = 0
    tremor: Fraction = 0
    flatten: Fraction = 0
    steady: Fraction = 0
    frame_step: Annotated[int, Field(ge=1)] = 1
    lone_hand: Fraction = 0
    mirror: Fraction = 0

    def augment_timeline(self, phases: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Warp and crop `(clips, frames)` phases. Return them with each clip's frame step, `(clips, 1)`."""
        clip_count = len(phases)
        first_harmonic, second_harmonic = rng.uniform(-self.warp / 2, self.warp / 2, (2, clip_count, 1))
        offsets = first_harmonic * np.sin(np.pi * phases) + second_harmonic * np.sin(2 * np.pi * phases) / 2
        warped = phases + offsets / np.pi
        start_crop, end_crop = rng.uniform(-self.hold, self.crop, (2, clip_count, 1))
        cropped = np.clip(start_crop + warped * (1 - start_crop - end_crop), 0, 1)
        frame_steps = rng.integers(1, self.frame_step + 1, (clip_count, 1))
        is_padding = phases > 1
        return np.where(is_padding, phases, cropped), frame_steps

    def augment_geometry(self, x: Array, mirrored: Array, rng: np.random.Generator, skeleton: Skeleton = HAND) -> Array:
        """Transform the geometry of `(clips, frames, hands, joints, 3)`. Padding and absent hands stay zeros.

        The poses, which are relative to the palms, and the palms' paths are transformed separately and then added.
        """
        if self.tremor or self.flatten:
            check_hand(skeleton, "`augmentation.tremor` or `augmentation.flatten`", "Set both to 0.")
        if skeleton.mirror_pairs:
            x = np.where(mirrored[:, None, None, None, None], x[..., skeleton.compute_mirror_order(), :], x)
        clip_count = len(x)
        from_cartesian = np.linalg.inv(skeleton.to_cartesian)
        pose_matrices, path_matrices, is_flattened = self._sample_linear_maps(mirrored, skeleton.to_cartesian, rng)
        poses = self._scale_bones(x, skeleton, rng)
        poses = (poses.reshape(clip_count, -1, 3) @ (pose_matrices @ from_cartesian)).reshape(x.shape)
        palms = x[..., skeleton.centre_index, :]
        is_present = self._sample_presence_mask(x, rng)
        if self.sway:
            poses, palms = self._apply_sway(poses, palms, skeleton.centre_index, rng)
        if self.tremor:
            poses += self._sample_tremor(poses, rng)
        if self.steady:
            poses = self._smooth_poses(poses, is_present, rng)

        palm_counts = is_present.sum(axis=(1, 2), keepdims=True).clip(1)
        centre = (palms * is_present[..., None]).sum(axis=(1, 2), keepdims=True) / palm_counts[..., None]
        path = (palms - centre) @ path_matrices[:, None] + self._sample_drift(x, rng)
        if is_flattened.any():
            _flatten_depth(poses, path, is_flattened)
        path = path @ from_cartesian + centre
        if self.shift:
            path += _sample_uniform(self.shift, (clip_count, 1, 1, 3), rng)

        joints = np.add(poses, path.astype(np.float32)[..., None, :], out=poses)
        if self.origin_scale:
            joints *= 1 + _sample_uniform(self.origin_scale, (clip_count, 1, 1, 1, 3), rng)
        # Drawn last, so that one seed gives the same clip at any number of frames.
        joints += self._sample_noise(x, rng)
        joints[~is_present] = 0
        return joints

    def _sample_linear_maps(
        self, mirrored: Array, to_cartesian: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Return the poses' and the paths' maps to Cartesian coordinates, and a `flatten` mask."""
        clip_count = len(mirrored)
        scales = 1 + _sample_uniform(self.scale, (clip_count, 1, 3), rng)
        scales[mirrored, :, 0] *= -1
        scene_matrices = create_rotation_matrices(_sample_uniform(self.rotation, (clip_count, 3), rng)) * scales
        hand_matrices = create_rotation_matrices(_sample_uniform(self.hand_rotation, (clip_count, 3), rng))
        path_scales = np.exp(_sample_uniform(self.path_scale, (clip_count, 1, 1), rng))
        is_flattened = rng.random((clip_count, 1)) < self.flatten
        depth_changes = _sample_uniform(0.45, (clip_count, 1), rng) - 0.25
        pose_matrices = to_cartesian @ hand_matrices @ scene_matrices
        pose_matrices[..., 2] *= 1 + is_flattened * depth_changes
        return pose_matrices, to_cartesian @ scene_matrices * path_scales, is_flattened

    def _scale_bones(self, x: Array, skeleton: Skeleton, rng: np.random.Generator) -> Array:
        """Return the joints relative to the palm, with each bone's length scaled at random."""
        bone_scales = 1 + _sample_uniform(self.proportions, (len(x), skeleton.joint_count, 1), rng)
        to_bones = skeleton.compute_bone_matrix()
        # A joint without a parent keeps its position.
        root_selector = np.diag(~to_bones.any(axis=1)).astype(np.float32)
        joint_maps = np.linalg.inv(to_bones + root_selector) @ (bone_scales * to_bones + root_selector)
        joint_maps -= joint_maps[:, skeleton.centre_index, None]
        return joint_maps[:, None, None] @ x

    def _sample_presence_mask(self, x: Array, rng: np.random.Generator) -> Array:
        """Return `(clips, frames, hands)`: whether a hand is present, and is not dropped by `lone_hand`."""
        is_present = np.asarray(x.any(axis=(-2, -1)))
        if x.shape[2] == 2:
            activity = x.std(axis=1).sum(axis=(-2, -1)) + 1e-6 * is_present.any(axis=1)
            clip_indices = np.flatnonzero(rng.random(len(x)) < self.lone_hand)
            is_present[clip_indices, :, activity[clip_indices].argmin(axis=1)] = False
        return is_present

    def _apply_sway(self, poses: Array, palms: Array, palm_index: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Add low-frequency errors to `poses`, in place, and to `palms`. Return both."""
        clip_count, frame_count = poses.shape[:2]
        knots = np.arange(0, frame_count, 12)
        basis = _create_gaussian_basis(frame_count, knots, width=10).astype(np.float32)
        coefficients = rng.standard_normal((clip_count, len(knots), poses[0, 0].size), np.float32)
        errors = (basis @ coefficients).reshape(poses.shape)
        radii = np.sqrt(np.einsum("bthjc,bthjc->bhj", poses, poses) / frame_count) + PALM_LENGTH / 2
        pose_deviations = np.abs(_sample_uniform(self.sway, (clip_count, 1, 1, 1, 1), rng))
        palm_deviations = np.abs(_sample_uniform(4 * self.sway * PALM_LENGTH, (clip_count, 1, 1, 1), rng))
        palms = palms + errors[..., palm_index, :] * palm_deviations
        errors *= radii[:, None, ..., None] * pose_deviations
        poses += errors
        return poses, palms

    def _sample_tremor(self, poses: Array, rng: np.random.Generator) -> Array:
        """Return high-frequency errors for `poses`: a shear, an offset of each fingertip, and a change of size."""
        clip_count, frame_count, hand_count = poses.shape[:3]
        knots = np.arange(0, frame_count + 20, 20)
        basis = _create_gaussian_basis(frame_count, knots, width=16)
        envelope = np.exp(basis @ rng.normal(0, 0.5, (clip_count, len(knots), 1)))
        white_noise = rng.standard_normal((clip_count, frame_count + 2, hand_count * 27), np.float32)
        side_weights = rng.random((clip_count, 1, 1))
        errors = white_noise[:, 1:-1] + side_weights * (white_noise[:, 2:] + white_noise[:, :-2])
        errors /= np.sqrt(1 + 2 * side_weights**2)
        errors = errors * envelope * self.tremor * rng.random((clip_count, 1, 1)) ** 2
        errors = errors.astype(np.float32).reshape(clip_count, frame_count, hand_count, 9, 3)
        shear, fingertip_offsets, size_changes = np.split(errors, [3, 8], axis=3)
        shape_matrices = shear + size_changes[..., :1] * np.eye(3, dtype=np.float32)
        pose_errors = poses @ (shape_matrices / 2)
        pose_errors += FINGERTIP_WEIGHTS @ (fingertip_offsets * PALM_LENGTH)
        return pose_errors

    def _smooth_poses(self, poses: Array, is_present: Array, rng: np.random.Generator) -> Array:
        """Apply a Gaussian filter over the frames that have a hand, to each clip with probability `steady`."""
        clip_count, frame_count = poses.shape[:2]
        is_smoothed = rng.random(clip_count) < self.steady
        deviations = np.where(is_smoothed, rng.uniform(0.03, 0.12, clip_count) * frame_count, 0.1)
        frame_indices = np.arange(frame_count)
        kernels = np.exp(-((frame_indices / deviations[:, None]) ** 2) / 2).astype(np.float32)
        weights = kernels.take(np.abs(frame_indices - frame_indices[:, None]), axis=1)
        weights *= is_present.max(axis=2)[:, None]
        weights /= weights.sum(axis=-1, keepdims=True) + 1e-9
        return (weights @ poses.reshape(clip_count, frame_count, -1)).reshape(poses.shape)

    def _sample_drift(self, x: Array, rng: np.random.Generator) -> Array:
        """Return `(clips, frames, 1, 3)`: a random sum of three cosine harmonics."""
        clip_count, frame_count = x.shape[:2]
        harmonics = np.arange(1, 4)
        basis = np.cos(np.linspace(0, np.pi, frame_count)[:, None] * harmonics) / harmonics
        drift = basis @ rng.normal(0, self.drift, (clip_count, len(harmonics), 3))
        return drift[:, :, None]

    def _sample_noise(self, x: Array, rng: np.random.Generator) -> Array:
        # Uniform numbers cost a third of what normal ones do; sqrt(12) gives them a standard deviation of 1.
        widths = np.abs(_sample_uniform(self.noise * 12**0.5, (len(x), 1, 1, 1, 1), rng))
        noise = rng.random(x.shape, np.float32)
        noise -= 0.5
        noise *= widths
        return noise


def _flatten_depth(poses: Array, path: Array, is_flattened: Array) -> None:
    """In place, replace the depth of `path` by perspective magnification, in the clips that `is_flattened` selects."""
    distances = CAMERA_DISTANCE + path[..., 2:] * is_flattened[..., None, None]
    magnification = CAMERA_DISTANCE / np.maximum(distances, CAMERA_DISTANCE / 2)
    poses *= magnification.astype(np.float32)[..., None]
    path *= magnification
    path[..., 2] *= ~is_flattened[..., None]


def _create_gaussian_basis(frame_count: int, knots: Array, width: float) -> Array:
    """Return `(frames, knots)`: a Gaussian radial basis function centred on each knot."""
    distances = (np.arange(frame_count)[:, None] - knots) / width
    return np.exp(-(distances**2))


def _sample_uniform(limit: float, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Return float32 values that are uniform between `-limit` and `limit`."""
    return rng.uniform(-limit, limit, shape).astype(np.float32)
