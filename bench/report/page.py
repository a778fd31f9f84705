"""Markdown tables, and the marked regions of a page that hold them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

NOT_MEASURED = "not measured"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "") -> str:
    """Empty if there are no rows."""
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    if not lines:
        return ""
    return paragraphs(title, "\n".join(["| " + " | ".join(header) + " |", "|---" * len(header) + "|", *lines]))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 3}f}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def fill_region(page: str, name: str, text: str, *, only_if_empty: bool = False) -> str:
    start, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    found = re.search(f"{start}(.*?){end}", page, re.DOTALL)
    if found is None:
        message = f"the page has no region from {start} to {end}"
        raise ValueError(message)
    if only_if_empty and found[1].strip():
        return page
    return f"{page[: found.start(1)]}\n{text}\n{page[found.end(1) :]}"
