"""Makes up the tables that the README, the tutorial and the how-to pages use. No row of them was ever observed.

python examples/make_tables.py examples/data
"""

import csv
import math
import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

Row = dict[str, object]
MONDAY = date(2024, 1, 1)


def poisson(draw: random.Random, mean: float) -> int:
    count, elapsed = 0, draw.expovariate(1)
    while elapsed < mean:
        count, elapsed = count + 1, elapsed + draw.expovariate(1)
    return count


def yogurt() -> Iterator[Row]:
    """42 weeks of 60 stores. On average a store sells 25 tubs fewer for each unit of price, and 20 more with a flyer.

    S01 opens in week 38, S02 in week 29 and S60 in week 41. Each week has a small shock that all the stores share.
    """
    draw = random.Random(7)
    openings = [37, 28, 0, *(draw.choice([0, draw.randrange(36)]) for _ in range(56)), 40]
    stores = [
        (opening, draw.gauss(120, 20), draw.gauss(-25, 7), draw.gauss(20, 5), draw.uniform(6, 12))
        for opening in openings
    ]
    for week in range(42):
        day, shock = MONDAY + timedelta(weeks=week), draw.gauss(0, 3)
        for number, (opening, level, slope, lift, noise) in enumerate(stores, 1):
            price, flyer = draw.randrange(20, 41) / 10, int(draw.random() < 0.2)
            units = draw.gauss(level + slope * (price - 3) + lift * flyer + shock, noise)
            if week >= opening:
                yield {"store": f"S{number:02}", "week": day, "price": price, "flyer": flyer, "units": round(units)}


def parts() -> Iterator[Row]:
    """19 months of 80 spare parts, most of which sell a few a month. The dispersion is 0.25, and the rates drift."""
    draw = random.Random(2)
    rates = [draw.gauss(-2, 1) for _ in range(80)]
    for month in range(19):
        start = date(2023 + month // 12, month % 12 + 1, 1)
        rates = [rate + draw.gauss(0, 0.15) for rate in rates]
        for number, rate in enumerate(rates, 1):
            days, winter = draw.choice([21, 21, 21, 14, 7]), int(start.month in (11, 12, 1, 2))
            sold = poisson(draw, days * math.exp(rate + 0.4 * winter) * draw.gammavariate(4, 0.25))
            if month >= (16 if number == 3 else 0):
                yield {"part": f"P{number:02}", "month": start, "days": days, "winter": winter, "sold": sold}


def ads() -> Iterator[Row]:
    """30 advertisements on two kinds of screen. About 3% of views are clicked, and fewer on a phone."""
    draw = random.Random(4)
    for number in range(1, 31):
        level, on_phone = draw.gauss(-3.5, 0.5), draw.gauss(-0.4, 0.2)
        usual = {1: 10, 2: 10, 3: 5000}.get(number) or round(10 ** draw.uniform(1.5, 3.5))
        for phone in (0, 1):
            views, chance = usual * (1 + phone), 1 / (1 + math.exp(-level - on_phone * phone))
            clicks = sum(draw.random() < chance for _ in range(views))
            yield {"ad": f"A{number:02}", "phone": phone, "views": views, "clicks": clicks}


def returns() -> Iterator[Row]:
    """250 daily returns of 8 shares, in percent. On 1 July the beta of AAA goes from 0.8 to 1.6. The others stay."""
    draw = random.Random(4)
    betas = {3 * letter: draw.gauss(1, 0.3) for letter in "ABCDEFGH"}
    for day in (MONDAY + timedelta(weeks=step // 5, days=step % 5) for step in range(250)):
        market = draw.gauss(0, 1)
        betas["AAA"] = 0.8 if day < date(2024, 7, 1) else 1.6
        for ticker, beta in betas.items():
            change = draw.gauss(beta * market, 0.8)
            yield {"ticker": ticker, "day": day, "market": round(market, 2), "change": round(change, 2)}


def write(path: Path, rows: list[Row], without: str = "") -> None:
    with path.open("w", newline="") as file:
        names = [name for name in rows[0] if name != without]
        writer = csv.DictWriter(file, names, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main(folder: Path) -> None:
    weeks, months = list(yogurt()), list(parts())
    write(folder / "yogurt.csv", weeks[:-120])
    write(folder / "yogurt_plan.csv", weeks[-120:], without="units")
    write(folder / "yogurt_new.csv", weeks[-120:-60])
    write(folder / "parts.csv", months[:-80])
    write(folder / "parts_plan.csv", [row | {"days": 21} for row in months[-80:]], without="sold")
    write(folder / "ads.csv", list(ads()))
    write(folder / "returns.csv", list(returns()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
