"""What every table class does with its files and its pickles."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from manybayes import _native
from manybayes._attachments import Path
from manybayes._errors import FileError

PICKLE_VERSION = 1


@contextlib.contextmanager
def turn_at(path: Path) -> Iterator[None]:
    """The other writers of a model file wait meanwhile."""
    turn = _native.TableModels.lock(os.fsencode(path))
    try:
        yield
    finally:
        turn.release()


def check_pickle(state: Mapping[str, Any]) -> None:
    if state["version"] != PICKLE_VERSION:
        raise FileError(f"this pickle is of version {state['version']}, so it needs a later release of manybayes")
