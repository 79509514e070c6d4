"""Reserved and benchmark label names, and validation of a user's labels."""

import itertools
import ntpath
import unicodedata

from handgcn_zoo.utils.errors import HandGCNError

NONE_LABEL = "none"
"""The label of the class that means no gesture."""
IGNORE_LABEL = "?"
"""The label of a movement that is neither trained on nor scored."""
GESTURES = (
    *("grab", "tap", "expand", "pinch", "rotation_cw", "rotation_ccw", "swipe_right", "swipe_left"),
    *("swipe_up", "swipe_down", "swipe_x", "swipe_plus", "swipe_v", "shake"),
)
POSE_LABELS = ("thumb_up", "ok", "one", "two", "three", "four")
"""The built-in labels that are a held pose."""
BENCHMARK_LABELS = {
    14: GESTURES,
    28: tuple(f"{gesture}_{fingers}" for gesture, fingers in itertools.product(GESTURES, ("one_finger", "whole_hand"))),
}
"""The labels of SHREC'17 and DHG, by class count."""

_MIRRORED_PREFIXES = {
    "swipe_left": "swipe_right",
    "rotation_cw": "rotation_ccw",
    "circle_cw": "circle_ccw",
    "turn_over_left": "turn_over_right",
}
_MIRRORED_PREFIXES |= {mirrored: original for original, mirrored in _MIRRORED_PREFIXES.items()}


def mirror_label(label: str) -> str:
    """Return the label of the mirrored clip. Only the built-in directional labels change."""
    for prefix, mirrored_prefix in _MIRRORED_PREFIXES.items():
        if label.startswith(prefix):
            return mirrored_prefix + label.removeprefix(prefix)
    return label


def normalize_label(label: str) -> str:
    """Return a label in Unicode's composed form. macOS stores "é" as two code points, and other systems as one."""
    check_utf8(label, "The label")
    return unicodedata.normalize("NFC", label)


def check_utf8(text: str, description: str) -> None:
    """Raise if `text` cannot be stored in a manifest. Python decodes a non-UTF-8 file name to lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise HandGCNError(f"{description} {str(text)!r} is not valid UTF-8. Rename it.") from error


def check_label_as_file_name(label: str) -> None:
    """Raise unless `label` can name a directory on every operating system, and `datasets.load` would read it."""
    check_utf8(label, "The label")
    has_separator = bool(set(label) & set("/\\:"))
    if not label.strip() or label.startswith((".", "__")) or has_separator or ntpath.isreserved(label):
        raise HandGCNError(
            f'"{label}" cannot name a directory. A label has none of / \\ : * ? " < > |, no leading "." or "__", no '
            'trailing "." or space, and is no Windows device name such as "con" or "nul".'
        )


def create_placeholder_labels(count: int) -> list[str]:
    """Return the labels of a model that was given only their number."""
    return [f"class_{index}" for index in range(count)]
