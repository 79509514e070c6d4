"""Fonts for users' labels, which may be in any script."""

import functools
import logging
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

logger = logging.getLogger(__name__)


@functools.lru_cache(maxsize=64)
def find_font_files(text: str) -> list[str]:
    """Return Matplotlib's default font, then installed fonts for the characters of `text` that it lacks."""
    default_file = str(font_manager.findfont("DejaVu Sans"))
    missing = {character for character in text if character.isprintable()}
    missing -= _find_supported_characters(default_file, missing)
    files = [default_file]
    if not missing:
        return files
    # Matplotlib's own font list is cached, and would lack a font that was installed after our warning.
    for file in sorted(font_manager.findSystemFonts(), key=_get_sort_key):
        if supported := _find_supported_characters(file, missing):
            files.append(file)
            missing -= supported
        if not missing:
            return files
    _warn_missing_font_once()
    return files


def find_font_families(text: str) -> list[str]:
    """Return the `fontfamily` with which Matplotlib can draw `text`."""
    for file in find_font_files(text)[1:]:
        font_manager.fontManager.addfont(file)
    return [FT2Font(file).family_name for file in find_font_files(text)]


def _get_sort_key(file: str) -> tuple[bool, str]:
    """Sort regular sans-serif fonts first."""
    return any(style in file.lower() for style in ("bold", "italic", "serif")), file


def _find_supported_characters(file: str, characters: set[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # A font that FreeType cannot open supports no character.
        font = FT2Font(file)
        return {character for character in characters if font.scalable and font.get_char_index(ord(character))}
    return set()


@functools.cache
def _warn_missing_font_once() -> None:
    logger.warning(
        "No installed font has all the characters of your labels. Install Noto; on Debian or Ubuntu: "
        "apt install fonts-noto-core fonts-noto-cjk"
    )
