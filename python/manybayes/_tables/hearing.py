"""Turns what the table engine says during a call into warnings and progress bars."""

import contextlib
import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from manybayes._progress import progress_bar


class FitWarning(UserWarning):
    """The job ran, but perhaps not as was meant."""


@dataclass
class Hearing:
    """The native module adds to it and calls it."""

    warnings: list[str] = field(default_factory=list)
    rows_read: Callable[[int], object] = bool
    search_step: Callable[[int], object] = bool


@contextlib.contextmanager
def hearing(work: str = "", rows: int | None = None) -> Iterator[Hearing]:
    """The warnings come once the call is over, as a filter may turn them into errors."""
    with contextlib.ExitStack() as bars:
        heard, steps = Hearing(), []
        if work:
            heard.rows_read = bars.enter_context(progress_bar(work, "rows", rows))

        def search_step(step: int) -> None:
            if not steps:
                steps.append(bars.enter_context(progress_bar("Learning the prior", "steps")))
            steps[0](1)

        heard.search_step = search_step
        yield heard
    warn(heard.warnings)


def warn(messages: Iterable[str]) -> None:
    """Each once. They name the first line outside this package."""
    inside, level, frame = (f"{Path(__file__).parents[1]}{os.sep}", contextlib.__file__), 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(inside):
        level, frame = level + 1, frame.f_back
    for message in dict.fromkeys(messages):
        warnings.warn(message, FitWarning, stacklevel=level)
