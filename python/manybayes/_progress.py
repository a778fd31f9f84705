"""Progress bars, for work that takes long enough for a person to wonder."""

import contextlib
import sys
from collections.abc import Callable, Iterator

_DELAY_SECONDS = 2.0
_wanted = True


def show_progress(wanted: bool, /) -> None:
    """Turns progress bars on or off for this process. They start on, unless the environment has `TQDM_DISABLE=1`.

    A bar appears only after two seconds of work, only in a terminal or a notebook, and is erased at the end.
    """
    global _wanted
    _wanted = wanted


@contextlib.contextmanager
def progress_bar(work: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the number of further units done. With no `total`, the bar only counts them."""
    if not (_wanted and _someone_watches()):
        yield lambda done: None
        return

    from tqdm import tqdm  # Here, so that a batch job does not pay for the import.

    abbreviate = total is not None and total >= 10_000
    with tqdm(desc=work, unit=f" {unit}", total=total, unit_scale=abbreviate, delay=_DELAY_SECONDS, leave=False) as bar:
        yield bar.update


def _someone_watches() -> bool:
    if sys.stderr is None:
        return False
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return in_notebook or sys.stderr.isatty()
