"""What every reader returns."""

from dataclasses import dataclass

from handgcn_zoo.utils.typing import Array


@dataclass(frozen=True, eq=False)
class RawLandmarks:
    """A clip in the tracker's own joints, axes and units.

    Attributes:
        points: `(frames, 1 or 2, joints, 3)`, NaN where a hand is absent.
        layout: The name of its layout among the candidates of the `ReadOptions`.
        input_format: How the numbers were arranged, in words.
        shape_error: The result of `compute_shape_error`. At 1 or more, the points are not a hand.
        times: Finite, non-decreasing seconds from 0, one for each frame. `None` if the file has none.
        image_size: `(width, height)`, if the file states it.
        is_from_recorder: It has the columns that `record` writes, so it is of an unmirrored 4:3 image.
        label: Empty unless the file states it, as are `name` and `subject`.
    """

    points: Array
    layout: str
    input_format: str = ""
    shape_error: float = 0.0
    times: Array | None = None
    image_size: tuple[int, int] | None = None
    is_from_recorder: bool = False
    label: str = ""
    name: str = ""
    subject: str = ""
