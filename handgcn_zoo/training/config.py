"""The one recipe schema, for training and fine-tuning."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_serializer,
    model_validator,
)

from handgcn_zoo.datasets.loading import Data
from handgcn_zoo.presets.manifest import Network, Record
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.transforms.augmentation import Augmentation, Fraction


class Training(Record):
    """How the weights are optimised.

    Attributes:
        epochs: Each ends with a row in the log.
        passes: Passes over the data in one epoch.
        batch_size: Clips in a step, over all devices.
        cpu_batch_size: Without a GPU, a batch is split into micro-batches of at most this size, whose gradients are
            accumulated. That bounds the memory; batch normalisation then sees one micro-batch at a time. A run may
            resume with another value.
        optimizer: `sgd` has Nesterov momentum 0.9. `muon` is AdamW for the last layer and for vectors.
        learning_rate: The schedule's peak.
        weight_decay: `adamw` and `muon` decay the kernels directly. `adam` and `sgd` add it to every gradient, as
            PyTorch does.
        clip_norm: The gradient is scaled down to at most this global norm.
        sharpness: The radius of sharpness-aware minimisation; 0 for none. A step then computes two gradients, and the
            log's loss and accuracy are the mean of both evaluations.
        warmup_epochs: The learning rate rises linearly over these.
        drops: Epochs at which the learning rate falls to a tenth. Without any, it falls to 0 along a cosine.
        cosine_epochs: Follow the cosine of a run of this many epochs, if that is more than `epochs`.
        cooldown_epochs: Over these last ones, the rate is also multiplied by a factor that falls linearly to 0.
        label_smoothing: The fraction of each target that is spread over all classes.
        mixup: Alpha of the Beta distribution by which pairs of clips are blended; 0 for none.
        seed: Fixes the initial weights, the order of the clips and their augmentation.
        precision: What the layers compute in. Weights are always float32.
        xla: Compile the step (XLA, or `torch.compile` of its trace). `auto` leaves it to Keras.
        devices: Split each batch over this many devices. More than one needs JAX.
    """

    epochs: Annotated[int, Field(ge=1, le=100_000)] = 60
    passes: Annotated[int, Field(ge=1, le=1000)] = 1
    batch_size: Annotated[int, Field(ge=1, le=16_384)] = 32
    cpu_batch_size: PositiveInt | None = None
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.1
    clip_norm: PositiveFloat | None = None
    sharpness: NonNegativeFloat = 0
    warmup_epochs: NonNegativeFloat = 0
    drops: tuple[PositiveInt, ...] = ()
    cosine_epochs: NonNegativeInt = 0
    cooldown_epochs: NonNegativeFloat = 0
    label_smoothing: Fraction = 0
    mixup: NonNegativeFloat = 0
    seed: NonNegativeInt = 0
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    xla: bool | Literal["auto"] = "auto"
    devices: PositiveInt = 1

    @model_validator(mode="after")
    def _check_precision(self) -> Self:
        # Loss scaling skips a gradient that overflows, which would be one half of a sharpness-aware step.
        if self.sharpness and self.precision == "mixed_float16":
            raise ValueError("mixed_float16 cannot be sharpness-aware. Use mixed_bfloat16, or set sharpness to 0")
        return self


class Distillation(Record):
    """Learning from other models' probabilities for the same augmented clips.

    Attributes:
        teachers: Anything that `load` takes. Their probabilities are averaged.
        share: The teachers' fraction of each target; the rest is the true label.
    """

    teachers: Annotated[tuple[str, ...], Field(min_length=1)]
    share: Fraction = 0.8


class Recipe(Record):
    """Everything that decides a run. A fine-tune is a run from a preset, with `train_jointly` and `refit`.

    In a file or an override, `holdout`, `live` and `score_power` are short for `data.holdout`, `data.live` and
    `model.score_power`. Setting a key that the architecture's task does not use is an error.

    Attributes:
        description: Goes on the model card.
        model: The network. Without `architecture`, the keys that it does not set are the starting point's.
        data: The data.
        augmentation: `null` for none. It must not turn one label into another.
        synthesis: How a streaming network's training streams are constructed.
        training: The optimisation.
        steps: The minimum and the maximum number of training steps. Between them, `training.epochs` decides. A recipe
            or an override that sets `training.epochs` without `steps` removes the bounds that it inherits.
        distillation: `null` for none.
        initialization: `fan_out` draws the graph, temporal and dense kernels as the TD-GCN authors' code does.
            `default` leaves each layer its own initialiser.
        start_from: A preset of the same shape. Each member starts from the member of its name, or else from the first.
        scope: Train the whole network, only the head, or the starting point's architecture from random weights.
        keep: Add to a streaming starting point's labels. Only the new labels' weights are trained, and its `model`
            settings stay.
        train_jointly: Train the members' fused output. Otherwise each member is trained on its own.
        refit: After scoring the held-out clips, train again on all clips, and keep that model.
        half: Store the kernels as float16.
    """

    description: str = ""
    model: Network = Network()
    data: Data = Data()
    augmentation: Augmentation | None = None
    synthesis: Synthesis | None = None
    training: Training = Training()
    steps: tuple[PositiveInt, PositiveInt] | None = None
    distillation: Distillation | None = None
    initialization: Literal["default", "fan_out"] = "default"
    start_from: str | None = None
    scope: Literal["all", "head", "scratch"] = "all"
    keep: bool = False
    train_jointly: bool = False
    refit: bool = False
    half: bool = False

    @field_serializer("model")
    def _serialize_model(self, network: Network) -> dict[str, Any]:
        return network.model_dump(exclude_unset=not network.architecture)
