"""Writing figures."""

import warnings
from pathlib import Path

from matplotlib.animation import Animation
from matplotlib.figure import Figure

from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike, write_atomically


def check_suffix(path: Path, animated: bool = False) -> None:
    """Raise unless `path` has the suffix of a supported image format, or of a GIF if `animated`."""
    suffixes = (".gif",) if animated else (".png", ".svg", ".pdf", ".jpg", ".jpeg")
    if path.suffix.lower() not in suffixes:
        raise HandGCNError(f"{path} should end in {', '.join(suffixes)}.")


def save(picture: Figure | Animation, path: PathLike, *, overwrite: bool = True) -> None:
    """Write a figure as PNG, SVG, PDF or JPEG, or an animation as GIF, according to `path`'s suffix.

    Like Matplotlib's `savefig`, it replaces an existing file, unless `overwrite` is false.
    """
    path = Path(path)
    check_suffix(path, animated=isinstance(picture, Animation))
    with write_atomically(path, overwrite=overwrite) as temporary_path, warnings.catch_warnings():
        # `find_font_files` has warned once; Matplotlib would warn for each character.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if isinstance(picture, Figure):
            picture.savefig(temporary_path, dpi=130)
        else:
            picture.save(temporary_path, writer="pillow", dpi=80)
