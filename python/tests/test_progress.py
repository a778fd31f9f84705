"""When a progress bar appears."""

import io
import time

import pytest

from manybayes import _progress, show_progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def output_of(monkeypatch):
    def run(stream, *, long):
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr(_progress, "_DELAY_SECONDS", 0.01 if long else 1000)
        with _progress.progress_bar("Fitting", "rows", 8) as advance:
            time.sleep(0.15)  # tqdm draws at most ten times a second.
            advance(2)
        return stream.getvalue()

    yield run
    show_progress(True)


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_long_work_shows_a_bar_and_erases_it(output_of, stream):
    output = output_of(stream(), long=True)
    assert "Fitting" in output
    assert "2/8" in output
    assert output.endswith(" \r")


def test_short_work_and_log_files_get_none(output_of):
    assert output_of(Terminal(), long=False) == ""
    assert output_of(io.StringIO(), long=True) == ""


def test_bars_can_be_turned_off(output_of):
    show_progress(False)
    assert output_of(Terminal(), long=True) == ""
