"""The fenced code blocks of the README and the manual."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_FENCE = re.compile(r"^ *```(\w*)([^\n]*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


class CodeBlock(NamedTuple):
    page: Path
    language: str
    title: str | None
    code: str


def read_code_blocks(page, language=None):
    """Return a page's blocks in `language`, or all of them. Titled and indented blocks are included."""
    blocks = []
    for block_language, attributes, code in _FENCE.findall(page.read_text(encoding="utf-8")):
        if language in (None, block_language):
            title = re.search(r'title="(.*?)"', attributes)
            blocks.append(CodeBlock(page, block_language, title[1] if title else None, textwrap.dedent(code)))
    return blocks


def find_commands(block):
    """Return the `handgcn` lines of a shell block, with continuation lines joined."""
    return [line for line in block.code.replace("\\\n", "").splitlines() if line.startswith("handgcn ")]
