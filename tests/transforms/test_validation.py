import numpy as np
import pytest

from handgcn_zoo import HandGCNError
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.transforms.validation import MAX_FRAME_COUNT, convert_to_frames, is_centred

MOVING = create_synthetic_clip("grab")
CENTRED = MOVING - MOVING[:, :1]
STILL = np.broadcast_to(MOVING[0], MOVING.shape)
ABSENT = np.full_like(MOVING, np.nan)


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (np.ones((9, 21, 3)), r"\(9, 21, 3\).*read_clip"),
        (np.ones((22, 3)), r"got \(22, 3\)"),
        (np.ones((0, 22, 3)), "no frames"),
        (np.full((5, 22, 3), np.inf), "infinite"),
        (np.broadcast_to(np.float32(1), (MAX_FRAME_COUNT + 1, 22, 3)), "limit"),
        ("clip.txt", "read_clip"),
    ],
)
def test_an_invalid_clip_is_an_error(clip, message):
    with pytest.raises(HandGCNError, match=message):
        convert_to_frames(clip)


@pytest.mark.parametrize(
    ("hands", "expected"),
    [
        ([CENTRED], True),
        ([ABSENT, CENTRED + 0.5], True),
        ([CENTRED, CENTRED + 0.5], True),
        ([CENTRED, STILL], True),
        ([CENTRED, MOVING], False),
        ([MOVING], False),
        ([STILL], False),
        ([ABSENT], False),
    ],
)
def test_is_centred_needs_fixed_wrists_and_moving_joints(hands, expected):
    frames = np.stack(hands, axis=1)
    assert is_centred(frames) is expected
    frames[::3] = np.nan
    assert is_centred(frames) is expected
