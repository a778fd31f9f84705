"""Draws the manual's pictures.

python examples/pictures.py docs
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from manybayes import GroupedRegression, plots

DATA = Path(__file__).parent / "data"


def draw_bands(picture: Path) -> None:
    """What a store's own rows add to what all the stores say."""
    sales = pd.read_csv(DATA / "yogurt.csv")
    models = GroupedRegression(by="store", target="units", features=["price", "flyer"]).fit(sales)
    plots.predictive_bands(models, sales, along="price", keys=["S60", "S01", "S02", "S03"])
    plt.savefig(picture, dpi=100)


def draw_betas(picture: Path) -> None:
    returns = pd.read_csv(DATA / "returns.csv", parse_dates=["day"])
    rolling = GroupedRegression(by="ticker", target="change", features="market", time="day", prior="flat")
    plots.coefficient_path(rolling, returns, "market", keys=["AAA", "BBB"], window_rows=60)
    plt.savefig(picture, dpi=100)


if __name__ == "__main__":
    draw_bands(Path(sys.argv[1], "bands.png"))
    draw_betas(Path(sys.argv[1], "how-to", "betas.png"))
