"""Animated SVG pictures of the example gestures, and the manual's gallery of them."""

import numpy as np
from gesture_examples import FPS, GESTURE_EXAMPLES

from handgcn_zoo.skeletons.coordinates import FINGERS, WRIST
from handgcn_zoo.utils.typing import Array

_INDEX_TIP = FINGERS[1][-1]
_PALM_OUTLINE = (WRIST, *(finger[0] for finger in FINGERS), WRIST)
_TRAJECTORY_PREFIXES = ("swipe", "shake", "rotation", "circle")


def get_picture_path(label: str) -> str:
    """Return the path of a label's picture within the site."""
    return f"images/gestures/{label}.svg"


def render_picture(label: str) -> str:
    """Return a looping SVG of a label's example, as in a mirror."""
    # SVG's y points down. The unit is a millimetre.
    points = np.rint(GESTURE_EXAMPLES[label].compute_joints()[..., :2] * (1000, -1000)).astype(int)
    minimum = points.min(axis=(0, 1))
    maximum = points.max(axis=(0, 1))
    size = round(1.15 * (maximum - minimum).max())
    left, top = (minimum + maximum - size) // 2
    hands = [_format_hand(frame) for frame in points]
    # On a pose, the trajectory would look like another finger.
    trajectory = _format_polyline(points[:, _INDEX_TIP]) if label.startswith(_TRAJECTORY_PREFIXES) else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {size} {size}" fill="none" '
        'stroke-linecap="round" stroke-linejoin="round">'
        f'<path d="{trajectory}" stroke="#ff7f0e" stroke-width="2%"/>'
        f'<path d="{hands[-1]}" stroke="#78909c" stroke-width="7">'
        f'<animate attributeName="d" values="{";".join(hands)}" dur="{len(hands) / FPS}s" calcMode="discrete" '
        'repeatCount="indefinite"/></path></svg>'
    )


def format_gallery(site_root: str = "") -> str:
    """Return the HTML of all pictures with their captions, for a page whose path to the site's root is `site_root`."""
    figures = []
    for label, example in GESTURE_EXAMPLES.items():
        image = f'<img src="{site_root}{get_picture_path(label)}" alt="A synthetic hand makes {label}">'
        caption = f"<figcaption><b>{label}</b>{example.instruction}</figcaption>"
        figures.append(f'<figure data-label="{label}">{image}{caption}</figure>')
    note = "<p>Synthetic hands, as in a mirror. Orange is the fingertip's path.</p>"
    return f'<div class="gestures">{note}<div class="gesture-list" tabindex="0">{"".join(figures)}</div></div>'


def _format_hand(joints: Array) -> str:
    return "".join(_format_polyline(joints[list(chain)]) for chain in (_PALM_OUTLINE, *FINGERS))


def _format_polyline(points: Array) -> str:
    return "M" + " ".join(map(str, points.ravel()))
