"""Constructing training streams out of recorded and synthetic takes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from handgcn_zoo.skeletons.coordinates import PALM
from handgcn_zoo.skeletons.labels import IGNORE_LABEL, POSE_LABELS
from handgcn_zoo.skeletons.recording import DEFAULT_FPS, Recording
from handgcn_zoo.tasks.spotting.synthesis.gestures import sample_gesture
from handgcn_zoo.tasks.spotting.synthesis.idle_motion import load_idle_motion
from handgcn_zoo.tasks.spotting.synthesis.non_gestures import sample_non_gesture
from handgcn_zoo.tasks.spotting.synthesis.poses import PoseLibrary
from handgcn_zoo.tasks.spotting.synthesis.ranges import sample_key
from handgcn_zoo.tasks.spotting.synthesis.recorded_takes import RecordedTakes
from handgcn_zoo.tasks.spotting.synthesis.segments import Segment, concatenate_segments
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.synthesis.takes import add_absence, add_approach, add_exit, add_transition

IDLE_SAMPLE_COUNT = 200


class StreamSampler:
    """Draws streams. Each has the takes of one dataset, and so one tracker's errors, or else synthetic takes.

    Attributes:
        labels: The labels of the recorded gestures.
        pose_labels: Those whose clips show a held pose.
        step_count: The length of a stream.
    """

    def __init__(self, recordings: Iterable[Recording], settings: Synthesis, hands: int, fps: float | None) -> None:
        self.settings = settings
        self._hands = hands
        recordings_by_source = defaultdict(list)
        for recording in recordings:
            recordings_by_source[recording.source].append(recording)
        self._source_weights: dict[RecordedTakes | None, float] = {}
        for name, group in recordings_by_source.items():
            weight = settings.source_weights.get(name, 1)
            if weight and (source := RecordedTakes(group, settings, hands, fps or DEFAULT_FPS)):
                self._source_weights[source] = weight
        self._sources = [source for source in self._source_weights if source]
        self._gesture_weight = settings.gesture_weight if hands == 1 else 0
        self._source_weights[None] = self._gesture_weight + settings.non_gesture_weight

        labels = dict.fromkeys(label for source in self._sources for label in source.list_labels())
        self.labels = [label for label in labels if label != IGNORE_LABEL]
        self.pose_labels = {label for source in self._sources for label in source.pose_labels}
        clip_lengths = [len(clip) for source in self._sources for clip in source.clips]
        self.step_count = max(settings.step_count, 2 * max(clip_lengths, default=0))
        self._library = self._create_pose_library()

    def __len__(self) -> int:
        return sum(map(len, self._sources))

    def sample_stream(self, rng: Generator) -> Segment:
        """Return one stream of `step_count` steps. Its last gesture may be cut."""
        source = sample_key(self._source_weights, rng)
        takes: list[Segment] = []
        is_entering = True
        while sum(map(len, takes)) < self.step_count:
            take = self._sample_take(source, rng)
            if not is_entering and np.isnan(takes[-1].steps[-1, :, PALM] - take.steps[0, :, PALM]).all():
                takes[-1] = add_absence(takes[-1], rng)
            elif not is_entering:
                take = add_transition(take, takes[-1].steps[-1], rng)
            elif rng.random() < self.settings.approach_probability:
                take = add_approach(take, self._library.sample_rest_pose(rng), rng)
            is_entering = rng.random() < self.settings.absence_probability
            if is_entering and rng.random() < self.settings.approach_probability:
                take = add_exit(take, self._library.sample_rest_pose(rng), rng)
            takes.append(add_absence(take, rng) if is_entering else take)
        stream = concatenate_segments(*takes)
        targets = [target for target in stream.targets if target.first < self.step_count]
        return Segment(stream.steps[: self.step_count].astype(np.float32), targets)

    def _sample_take(self, source: RecordedTakes | None, rng: Generator) -> Segment:
        if source:
            return source.sample_take(rng)
        if rng.random() * self._source_weights[None] < self._gesture_weight:
            return sample_gesture(self._library, self.settings.return_probability, rng)
        return sample_non_gesture(self._library, self._hands, rng)

    def _create_pose_library(self) -> PoseLibrary:
        builtin_pose_labels = POSE_LABELS if self.settings.builtin_labels else ()
        labelled_poses = {}
        for label in builtin_pose_labels:
            if poses := [pose for source in self._sources for pose in source.collect_label_poses(label)]:
                labelled_poses[label] = np.stack(poses)
        rest_poses = [source.collect_rest_poses({*self.pose_labels, *builtin_pose_labels}) for source in self._sources]
        # A few clips show few shapes.
        rng = np.random.default_rng(0)
        idle_poses = np.concatenate([load_idle_motion().sample(rng) for _ in range(IDLE_SAMPLE_COUNT)])
        return PoseLibrary([*rest_poses, idle_poses], labelled_poses)
