"""Draws the README's picture: what a store's own rows add to what all the stores say.

python examples/bands.py docs/bands.png
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from manybayes import GroupedRegression
from manybayes.plots import predictive_bands


def main(picture: str) -> None:
    sales = pd.read_csv(Path(__file__).parent / "data" / "yogurt.csv")
    models = GroupedRegression(by="store", target="units", features=["price", "flyer"]).fit(sales)
    predictive_bands(models, sales, along="price", keys=["S60", "S01", "S02", "S03"])
    plt.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
