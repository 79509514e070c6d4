"""What a preset's `manifest.json` holds. Reading one runs no code."""

import operator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator, model_validator

from handgcn_zoo.presets.migrations import (
    FORMAT_VERSION,
    check_version,
    migrate_manifest,
    migrate_provenance,
    migrate_spec,
)
from handgcn_zoo.skeletons.labels import NONE_LABEL, normalize_label
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    SkeletonField,
)
from handgcn_zoo.transforms.resampling import Framing
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.serialization import parse_json

MANIFEST_FILE = "manifest.json"
_CHANGED_SUFFIX = ", then changed outside a recipe"

ARCHITECTURE_NAME = r"^\w[\w-]*$"
MODALITIES = ("joint", "bone", "motion")

MemberName = Annotated[str, Field(pattern=f"^({'|'.join(MODALITIES)})[2-9]?$")]
ArchitectureName = Annotated[str, Field(pattern=ARCHITECTURE_NAME)]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


def get_modality(member: str) -> str:
    """Return `joint`, `bone` or `motion` for a member's name."""
    return member.rstrip("23456789")


class Record(BaseModel):
    """An immutable record that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Network(Record):
    """A network's shape, apart from its classes.

    Attributes:
        architecture: The registered function that builds it. A recipe may leave it to its starting point.
        arguments: That function's arguments.
        frames: Frames that it takes.
        framing: How a clip is brought to that many.
        hands: Hands that it takes. Two share one set of weights.
        skeleton: The joints that it takes: a built-in skeleton's name, or the fields of a `Skeleton`. The default is
            that of the training data.
        standardize: Centre each clip and divide it by the hand's size. The default is the architecture's.
        centred: Subtract the wrist and the hand's size in every frame, for clips that lack the hand's path.
        streams: A member network for each of `joint`, `bone` and `motion`, with its weight in the fused logits.
            A list weights them equally. `joint2`, `joint3` and so on are further members on the same modality.
        score_power: A streaming network's events are scored by their probability to this power. One that has
            memorised a few clips is overconfident on everything else, and a power above 1 discounts that.
    """

    architecture: ArchitectureName = ""
    arguments: dict[str, Any] = {}
    frames: Annotated[int, Field(ge=4, le=4096)] = 32
    framing: Framing = "resample"
    hands: Literal[1, 2] = 1
    skeleton: SkeletonField = Field(default=HAND, exclude_if=lambda skeleton: skeleton == HAND)
    standardize: bool | None = None
    centred: bool = False
    streams: Annotated[dict[MemberName, PositiveFloat], Field(min_length=1)] = {"joint": 1.0}
    score_power: PositiveFloat = 1

    @field_validator("streams", mode="before")
    @classmethod
    def _convert_to_weights(cls, streams: Any) -> Any:
        names = [streams] if isinstance(streams, str) else streams
        is_name_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        return dict.fromkeys(names, 1.0) if is_name_list else streams

    def get_network_fields(self) -> dict[str, Any]:
        """Return the fields of `Network`, without those that a subclass adds."""
        return {name: getattr(self, name) for name in Network.model_fields}


class ModelSpec(Network):
    """Everything about a classifier but its weights. It travels in manifests, `.keras` files and ONNX metadata.

    Attributes:
        labels: Class names in output order.
        merge: For each of the network's own classes, the label whose probability it adds to.
        reading: How the training clips were read from their files.
        clip_frames: The lengths of short and long training clips (5th and 95th percentile), which size live windows.
        fps: The frame rate of those clips, if known.
        streaming: The network is causal, and reports each gesture of a stream itself.
    """

    architecture: ArchitectureName
    labels: Annotated[tuple[str, ...], Field(min_length=2)]
    merge: tuple[int, ...] | None = None
    reading: ReadOptions = ReadOptions()
    clip_frames: tuple[PositiveFloat, PositiveFloat] = (30, 90)
    fps: PositiveFloat | None = None
    streaming: bool = False

    @field_validator("labels")
    @classmethod
    def _normalize_labels(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        normalized = tuple(map(normalize_label, labels))
        # A stored model may have a class for each form of one label, and must still load.
        return normalized if len(set(normalized)) == len(normalized) else labels

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("labels must differ from each other")
        if self.merge is not None and set(self.merge) != set(range(len(self.labels))):
            raise ValueError("merge must name each label's index at least once, and no other")
        if self.streaming and NONE_LABEL not in self.labels:
            raise ValueError(f'a streaming network needs the label "{NONE_LABEL}"')
        return self

    @property
    def class_labels(self) -> list[str]:
        """For each of the network's own classes, the label that it adds to."""
        return [self.labels[index] for index in self.merge or range(len(self.labels))]

    @property
    def clip_shape(self) -> tuple[int, ...]:
        """The shape of a prepared clip. It has an axis for the hands only if there are two."""
        hand_axis = (2,) if self.hands == 2 else ()
        return (self.frames, *hand_axis, self.skeleton.joint_count, 3)

    def copy_with(self, **changes: Any) -> ModelSpec:
        """Return a checked copy with some fields replaced."""
        return ModelSpec(**dict(self) | changes)


class WeightFile(Record):
    """One member's HDF5 file. With `preset`, the file is that official preset's, so that it is stored once."""

    file: FileName
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    preset: FileName | None = None


class Result(Record):
    """A measured top-1 accuracy, or for streams the share of gestures found, in percent.

    Attributes:
        data: What was scored.
        clips: Its clips, or the gestures in its streams.
        accuracy: The figure.
        events: For streams, each label's true gestures, those found, and false events.
        minutes: The streams' length.
        webcam: They were tracked from an ordinary camera.
        overlap: The subjects and recordings of `data` that the weights were trained on, if any were found.
    """

    data: str
    clips: int
    accuracy: float
    events: dict[str, tuple[int, int, int]] | None = None
    minutes: float | None = None
    webcam: bool = False
    overlap: str = ""

    def __str__(self) -> str:
        if self.overlap:
            return f"{self.format_score()} (overlap with training data: {self.overlap})"
        return self.format_score()

    def format_score(self) -> str:
        """Return the figure in words, without the overlap."""
        if self.events is None:
            return f"{self.accuracy:.2f}% of {self.clips:,} clips"
        false_count = sum(counts[2] for counts in self.events.values())
        if not self.clips:
            return f"{false_count / (self.minutes or 1):.2f} false events a minute, in {self.minutes or 0:.0f} minutes"
        return (
            f"{self.accuracy:.1f}% of {self.clips:,} gestures found, {false_count / self.clips:.3f} false events each"
        )


class TrainingDataRecord(Record):
    """The subjects and recordings that weights were trained on, including those of teachers and starting points.

    Attributes:
        subjects: By dataset.
        clips: A short hash of each stream, and of each hand of a clip,
            separated by spaces. Format version 2 omitted clips that have a subject.
    """

    subjects: dict[str, tuple[str, ...]] = {}
    clips: str = ""

    def __or__(self, other: TrainingDataRecord) -> TrainingDataRecord:
        subjects = {}
        for source in sorted(self.subjects | other.subjects):
            subjects[source] = tuple(sorted({*self.subjects.get(source, ()), *other.subjects.get(source, ())}))
        digests = {*self.clips.split(), *other.clips.split()}
        return TrainingDataRecord(subjects=subjects, clips=" ".join(sorted(digests)))


class Provenance(Record):
    """Where a model's weights came from.

    Attributes:
        description: A sentence or two for the model card.
        recipe: The recipe's name.
        settings: The recipe with everything that it inherits.
        stopped_after: The number of epochs trained, for each member that a callback stopped before `training.epochs`.
        trained_on: The training data's name.
        seen: The subjects and recordings that would be data leakage in a test set.
        results: Measured with the stored weights, unless the result's name says otherwise.
        exemplars: Of a streaming network, for each label: the input of its head during some training gestures, as
            base64 of little-endian float16 `(count, members, features)`. `keep` uses them to preserve the label.
    """

    description: str = ""
    recipe: str | None = None
    settings: dict[str, Any] = {}
    stopped_after: dict[str, int] = {}
    trained_on: str | None = None
    seen: TrainingDataRecord = TrainingDataRecord()
    results: tuple[Result, ...] = ()
    exemplars: Annotated[dict[str, str], Field(repr=False, exclude_if=operator.not_)] = {}

    @property
    def lists_all_training_data(self) -> bool:
        """Whether `seen` is complete. Training outside a recipe does not add to it."""
        return self.seen != TrainingDataRecord() and _CHANGED_SUFFIX not in (self.trained_on or "")

    @property
    def is_finetuned(self) -> bool:
        """Whether `finetune`, or a recipe with `refit`, made the weights."""
        return bool(self.settings.get("refit"))

    def drop_measurements(self) -> Provenance:
        """Return what still holds once the weights have been trained further or replaced."""
        trained_on = self.trained_on and f"{self.trained_on.removesuffix(_CHANGED_SUFFIX)}{_CHANGED_SUFFIX}"
        return Provenance(trained_on=trained_on, seen=self.seen)


class Manifest(Record):
    """A preset's `manifest.json`."""

    format_version: int = FORMAT_VERSION
    name: str
    model: ModelSpec
    weights: dict[MemberName, WeightFile]
    parameters: int
    flops: int | None
    provenance: Provenance = Provenance()

    @model_validator(mode="after")
    def _check_weight_files(self) -> Self:
        if set(self.weights) != set(self.model.streams):
            raise ValueError("weights must list one file for each of the model's streams")
        return self


def read_spec(text: str, version: int) -> ModelSpec:
    """Return the spec that a `.keras` or an ONNX file of any format version holds."""
    check_version(version)
    return ModelSpec.model_validate(migrate_spec(parse_json(text), version))


def read_provenance(text: str, version: int) -> Provenance:
    """Return the provenance that a `.keras` file or a manifest of any format version holds."""
    return Provenance.model_validate(migrate_provenance(parse_json(text), version))


def read_manifest(directory: Path) -> Manifest:
    """Read, migrate and validate a preset's manifest."""
    path = directory / MANIFEST_FILE
    if not path.is_file():
        raise HandGCNError(f"{directory} is no preset: it has no {MANIFEST_FILE}.")
    with add_error_context(path):
        document = parse_json(path.read_bytes())
        # A document that is too damaged to migrate is validated as it is, which names the wrong key.
        with suppress(AttributeError, KeyError, TypeError):
            document = migrate_manifest(document)
        return Manifest.model_validate(document)
