"""Reading a skeleton's own joints and coordinates, without converting them to hand space."""

import numpy as np

from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.layouts import DETECTABLE_LAYOUTS, LAYOUTS, XYZ, Layout, ReadOptions
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.skeletons.skeleton import Skeleton
from handgcn_zoo.utils.errors import HandGCNError


def adapt_read_options(options: ReadOptions, skeleton: Skeleton) -> ReadOptions:
    """Return `options` with a layout for `skeleton`, unless they have one or a built-in layout has its joints."""
    if options.layout or skeleton.is_in_hand_space or _is_tracked_hand(skeleton):
        return options
    # The mapping to hand space is required, but is never applied.
    layout = Layout(count=skeleton.joint_count, names=skeleton.joints, values=XYZ, joints=(0,) * JOINT_COUNT)
    return options.model_copy(update={"layout": layout})


def convert_to_native_recording(raw: RawLandmarks, options: ReadOptions, skeleton: Skeleton) -> Recording:
    """Return a reader's points in the joint order of `skeleton`. Only `options.mirrored` changes their values."""
    layout = options.layout if isinstance(options.layout, Layout) else LAYOUTS.get(raw.layout)
    _, instance_count, joint_count, _ = raw.points.shape
    if not _is_tracked_hand(skeleton):
        joint_count *= instance_count
    if joint_count != skeleton.joint_count:
        raise HandGCNError(f"it has {joint_count} joints, expected {skeleton.joint_count} for the skeleton {skeleton}.")
    frames = np.array(raw.points)
    if layout and set(layout.names) == set(skeleton.joints):
        frames = frames[:, :, [layout.names.index(joint) for joint in skeleton.joints]]
    if options.mirrored and not raw.is_from_recorder:
        image_width = 1 if layout and layout.space == "image" else 0
        frames[..., 0] = image_width - frames[..., 0]
        frames = frames[:, :, skeleton.compute_mirror_order()]
    return Recording(frames, raw.times, input_format=raw.input_format)


def _is_tracked_hand(skeleton: Skeleton) -> bool:
    return any(set(layout.names) == set(skeleton.joints) for layout in DETECTABLE_LAYOUTS.values())
