"""What a spotter and `watch` report."""

from dataclasses import dataclass, field
from typing import Literal

from handgcn_zoo.utils.typing import Array

Hand = Literal["left", "right", "both"]
HANDS_BY_CODE: dict[int, Hand] = {-1: "left", 1: "right", 0: "both"}
"""The meaning of the hand column in the step's `events` output."""


@dataclass(frozen=True)
class Event:
    """A finished gesture.

    Attributes:
        label: Its class.
        score: The network's confidence in the gesture: its peak score until the event is reported.
        first: The index of its first frame, counting every frame of the stream from 0.
        last: The index of its last frame.
        time: When it was recognised, in the stream's seconds.
        hand: The performer's hand, determined from its shape. It is `both` for a two-hand model.
    """

    label: str
    score: float
    first: int
    last: int
    time: float = 0.0
    hand: Hand = "right"


@dataclass(frozen=True, eq=False)
class Frame:
    """One image of a stream, as `watch` passes it to `on_frame`.

    Attributes:
        time: In the stream's seconds, like `Event.time`.
        image: uint8 `(height, width, 3)`, RGB. It is never flipped.
        landmarks: `(hands, 21, 3)` for 0 to 2 hands, as MediaPipe gives them: x and y are fractions of the image's
            width and height. At most 20 frames a second are tracked, and the others repeat the last landmarks.
        probabilities: Each label's current probability, as in `Spotter.probabilities`.
    """

    time: float
    image: Array = field(repr=False)
    landmarks: Array = field(repr=False)
    probabilities: dict[str, float] = field(repr=False)
