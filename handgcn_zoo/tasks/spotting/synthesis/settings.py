"""The `synthesis` section of a recipe."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

from handgcn_zoo.transforms.augmentation import Fraction


class Synthesis(BaseModel):
    """How a streaming network's training streams and their targets are constructed. A step is 50 ms.

    Attributes:
        step_count: Each stream's length. It is raised to twice the longest clip's.
        source_weights: How often each recorded dataset is drawn, by its name. The default is 1.
        gesture_weight: How often, on the same scale, a synthetic gesture is drawn. They have the built-in labels, and
            are for one hand only.
        non_gesture_weight: How often a synthetic movement that is no gesture is drawn.
        labels: The gestures that are reported. Others are learned, but count as `none`. The default is all.
        builtin_labels: Labels such as `swipe_left` and `ok` mean what `hp_gcn_live`'s do. A swipe is then reported as
            its stroke ends, and a recorded pose is also shown from other angles.
        undirected_labels: Gestures that are drawn from any point and in either direction, as circles are.
        exact_spans: Gestures end where they are annotated, and are reported near there. Otherwise the network finds
            the step.
        min_progress: That step is no sooner than this fraction of the gesture's movement is done.
        delay_penalty: The loss for each step by which the report is later than that.
        false_event_weight: The weight of a false report in the loss, against 1 for a missed one.
        speed: The range of speeds at which a recording is played.
        speed_variation: The standard deviation of the logarithm of that speed, from second to second.
        context_steps: The most steps of a long recording that are taken before and after a gesture.
        gap_probability: The probability that the gap before a gesture is drawn instead, retimed, rotated and perhaps
            reversed.
        return_probability: The probability that a stroke is followed by a return stroke, and perhaps repeated.
        absence_probability: The probability that the hand is absent between two takes.
        approach_probability: The probability that it is then seen leaving, and that it is seen approaching.
        motion_blur: The largest standard deviation of the tracker's errors in a fast hand's shape, as a fraction.
        dropout_rate: The largest fraction of the steps at which the tracker loses a still hand. It loses a moving
            one more often.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    step_count: Annotated[int, Field(ge=32, le=4096)] = 160
    source_weights: dict[str, NonNegativeFloat] = {}
    gesture_weight: NonNegativeFloat = 0
    non_gesture_weight: NonNegativeFloat = 0.2
    labels: tuple[str, ...] | None = None
    builtin_labels: bool = False
    undirected_labels: tuple[str, ...] = ()
    exact_spans: bool = False
    min_progress: Fraction = 0.25
    delay_penalty: NonNegativeFloat = 0.08
    false_event_weight: PositiveFloat = 1
    speed: tuple[PositiveFloat, PositiveFloat] = (0.65, 1.7)
    speed_variation: Fraction = 0.2
    context_steps: Annotated[int, Field(ge=10)] = 60
    gap_probability: Fraction = 0
    return_probability: Fraction = 0.5
    absence_probability: Fraction = 0.4
    approach_probability: Fraction = 0
    motion_blur: Fraction = 0
    dropout_rate: Fraction = 0.04
