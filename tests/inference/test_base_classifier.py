import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.models.loading import rebuild_model

CLIP = create_synthetic_clip("grab")
CENTRED_CLIP = CLIP - CLIP[:, :1]


@pytest.mark.parametrize("hand_count", [1, 2])
def test_a_centred_clip_needs_a_centred_model(hand_count):
    model = zoo.create("hp_gcn", 2, widths=[2, 2], blocks=[0, 0], hands=hand_count)
    clip = CENTRED_CLIP.copy()
    clip[5:8] = np.nan
    for method in (model.classify, model.prepare):
        with pytest.raises(zoo.HandGCNError, match="The clip is centred"):
            method(clip)
    with pytest.raises(zoo.HandGCNError, match="Clip 1: The clip is centred"):
        model.classify_batch([CLIP, clip])
    assert len(rebuild_model(model, centred=True).classify_batch([CLIP, clip])) == 2


def test_a_still_hand_is_classified(lite_model):
    prediction = lite_model.classify(np.repeat(CLIP[:1], 20, axis=0))
    assert prediction.probabilities.sum() == pytest.approx(1, abs=1e-5)


def test_a_stream_continues_through_windows_that_look_centred():
    model = zoo.create("hp_gcn", labels=["a", "none"], widths=[2, 2], blocks=[0, 0])
    model = rebuild_model(model, clip_frames=(10, 20), fps=30)
    # With zero weights the labels tie, so every window gets the first one.
    model.set_weights([np.zeros_like(weight) for weight in model.get_weights()])
    events = zoo.Spotter(model, threshold=0).spot(CENTRED_CLIP)
    assert {event.label for event in events} == {"a"}


def test_stored_read_options_apply_to_landmark_files_but_not_to_videos(lite_model, find_recorded):
    model = rebuild_model(lite_model, reading={"mirrored": True})
    landmark_file = find_recorded("inputs/webcam/swipe_left.csv")
    assert model.classify(model.read_clip(landmark_file)).label == "swipe_left"
    assert model.classify(model.read_clip(landmark_file, mirrored=False)).label == "swipe_right"

    video = find_recorded("inputs/faults/slide.mp4")
    landmarker = find_recorded("inputs/hand_landmarker.task")
    assert model.classify(model.read_clip(video, landmarker=landmarker)).label == "swipe_left"
    assert model.classify(model.read_clip(video, landmarker=landmarker, mirrored=True)).label == "swipe_right"
