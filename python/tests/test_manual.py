"""Every Python example in the manual runs, and prints what is shown. Those of one page share their variables."""

import shutil
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn

import manybayes as mb

sys.path.append(str(Path(__file__).parents[2] / "tests" / "docs"))
from pages import ROOT, blocks, shows

EXAMPLES = {}
for block in blocks("python"):
    EXAMPLES.setdefault(block.page.name, []).append(block)

# For the pages that show no output.
CLAIMS = {
    "python.md": lambda names: abs(names["coefficients"].mean() - 1) < 0.05,
    "tables.md": lambda names: Path("calibration.png").exists() and names["scores"].min() > 0.6,
    "dask.md": lambda names: len(pd.read_parquet("forecast")) == 120 and names["models"].models == 60,
    "FORMAT.md": lambda names: np.allclose(names["coefficients"], first_least_squares()),
}


def first_least_squares():
    table = pd.read_csv("sales.csv")
    own = table[table["store"] == table["store"][0]]
    return np.polyfit(own["price"], own["units"], 1)[::-1]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in ROOT.glob("examples/data/*.csv"):
        shutil.copy(table, tmp_path)
    mb.GroupedRegression(by="store", target="units", features="price").fit(pd.read_csv("sales.csv")).save("sales.model")


def test_each_page_shows_its_output_or_has_a_claim():
    showing = {page for page, examples in EXAMPLES.items() if any(example.printed for example in examples)}
    assert {"README.md", "tutorial.md"} <= showing
    assert EXAMPLES.keys() == showing | CLAIMS.keys()


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_print_what_is_shown(files, capsys, page):
    names = {}
    with sklearn.config_context(), pd.option_context("display.width", 120, "display.max_columns", 20):
        for example in EXAMPLES[page]:
            exec(compile(example.code, example.place, "exec"), names)
            printed = capsys.readouterr().out
            assert shows(example.printed or "", printed), f"{example.place} prints:\n{printed}"
    plt.close("all")
    assert page not in CLAIMS or CLAIMS[page](names)
