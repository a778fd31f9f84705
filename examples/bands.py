"""Draws the README's picture: what a store's own rows add to what all the stores say.

python examples/bands.py docs/bands.png
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from manybayes import GroupedRegression
from manybayes.plots import predictive_bands


def generated_sales() -> pd.DataFrame:
    """Two hundred stores, each with its own level and its own response to price."""
    random = np.random.default_rng(3)
    rows = np.array([3, 12, 80, *random.integers(2, 40, size=197)])
    store = np.repeat(np.arange(len(rows)), rows)
    level, slope = random.normal(100, 16, len(rows)), random.normal(-9, 4, len(rows))
    price = random.uniform(2, 8, len(store))
    units = level[store] + slope[store] * (price - 5) + random.normal(0, 9, len(store))
    return pd.DataFrame({"store": [f"Store {number + 1}" for number in store], "price": price, "units": units})


def main(picture: str) -> None:
    sales = generated_sales()
    models = GroupedRegression(by="store", target="units", features="price").fit(sales)
    predictive_bands(models, sales, along="price", keys=["Store 201", "Store 1", "Store 2", "Store 3"])
    plt.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
