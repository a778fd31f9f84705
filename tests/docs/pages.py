"""The manual's pages, the blocks of code in them, and what those are said to print."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "host/files/FORMAT.md"]
BLOCK = re.compile(r"^```(\S*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
DECIMAL = re.compile(r"-?\d+\.(\d+)")


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str
    printed: str | None
    """The next block, if that is one of `text`."""

    @property
    def place(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def is_program(self):
        return self.language == "c" or "int main(" in self.code


def blocks(*languages):
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        found = list(BLOCK.finditer(text))
        for block, following in zip(found, [*found[1:], None], strict=False):
            if block[1] in languages:
                printed = following[2] if following and following[1] == "text" else None
                yield Block(page, text.count("\n", 0, block.start(2)) + 1, block[1], block[2], printed)


def shows(shown, printed):
    """Whether both have the same words on the same lines.

    A decimal may be off by one in the last digit that is shown, as processors round differently.
    """

    def same(ours, theirs):
        if (decimal := DECIMAL.fullmatch(ours)) and re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", theirs):
            return abs(float(ours) - float(theirs)) < 1.01 * 10.0 ** -len(decimal[1])
        return ours == theirs

    ours, theirs = (re.findall(r"[^\s,]+|[,\n]", text.strip()) for text in (shown, printed))
    return len(ours) == len(theirs) and all(map(same, ours, theirs))
