"""Every Python example in the README and the manual runs. Those of one page share their variables."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn

import manybayes as mb

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    page.name: examples
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (examples := re.findall(r"^```py\w*\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}
CLAIMS = {
    "README.md": lambda names: names["model"].terms == ["intercept", "price"],
    "python.md": lambda names: np.allclose(
        [names["coefficients"].mean(), names["dispersion"], len(names["keys"])], [1, 0.25, 2], atol=0.05
    ),
    "tables.md": lambda names: len(names["forecast"]) == 900 and names["scores"].min() > 0.6,
    "plots.md": lambda names: Path("calibration.png").exists(),
    "dask.md": lambda names: len(pd.read_parquet("forecast")) == 90 and names["models"].models == 20,
    "file-format.md": lambda names: np.allclose(names["coefficients"], first_least_squares()),
}


def sales(rows, seed):
    random = np.random.default_rng(seed)
    store, price = random.integers(20, size=rows), random.uniform(1, 3, rows)
    units = 50 + store - (5 + store / 4) * price + random.normal(size=rows) * 3
    table = {"order": np.arange(rows), "store": [f"Store {number}" for number in store], "price": price}
    table |= {"shelf": random.choice(["low", "top"], rows), "units": units, "sold_out": units > 45}
    days = random.integers(1, 8, size=rows)
    return pd.DataFrame(table | {"days_open": days, "customers": random.poisson(days * units / 10)})


def first_least_squares():
    table = pd.read_csv("sales.csv")
    own = table[table["store"] == table["store"][0]]
    return np.polyfit(own["price"], own["units"], 1)[::-1]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (name, rows) in enumerate({"sales": 900, "this_week": 90, "next_week": 90}.items()):
        sales(rows, seed).to_csv(f"{name}.csv", index=False)
        sales(rows, seed).to_parquet(f"{name}.parquet")
    mb.GroupedRegression(by="store", target="units", features="price").fit(sales(900, 0)).save("sales.model")


def test_the_examples_are_found():
    assert CLAIMS.keys() <= EXAMPLES.keys()


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(files, page):
    names = {}
    with sklearn.config_context():
        for example in EXAMPLES[page]:
            exec(compile(example, page, "exec"), names)
    plt.close("all")
    assert page not in CLAIMS or CLAIMS[page](names)
