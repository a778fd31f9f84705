"""Pooled probabilities and rates against the truth of simulated tables: their total, and their intervals' coverage."""

from __future__ import annotations

import math
import os
import random
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from draws import RESPONSES, sigmoid
from harness import COMMAND, CommandTest, main

SCRIPT = Path(os.environ.get("MANYBAYES_SHARED_DIR", "")).resolve() / "methods" / "families" / "calibration.py"


class Calibration(CommandTest):
    def check(
        self,
        family: str,
        shape: tuple[int, int],
        intercepts: tuple[float, float],
        least_coverage: float,
        call_of: Callable[[int, int], int] = lambda group, row: 0,
    ) -> None:
        """`shape` is the groups and their rows, and `intercepts` a mean and an sd. The slopes are 0.5 +- 0.3."""
        draw = random.Random(1)
        truth = [(draw.gauss(*intercepts), draw.gauss(0.5, 0.3)) for _ in range(shape[0])]
        calls: dict[int, list[str]] = {}
        for group, (intercept, slope) in enumerate(truth):
            for row in range(shape[1]):
                x = draw.gauss(0, 1)
                y = RESPONSES[family](draw, intercept + slope * x)
                calls.setdefault(call_of(group, row), ["k,x,y\n"]).append(f"{group},{x},{y}\n")
        first, *later = ("".join(calls[number]) for number in sorted(calls))
        self.fit(first, "--family", family, "--by", "k", "--features", "x", "--save", "m")
        for table in later:
            self.succeed("update", "m", "-", input=table.encode())

        asked = [(group, draw.uniform(-1.5, 1.5)) for group in range(shape[0]) for _ in range(4)]
        queries = "k,x\n" + "".join(f"{group},{x}\n" for group, x in asked)
        answers = self.succeed("predict", "m", "-", input=queries.encode()).rows
        rate = sigmoid if family == "logistic" else math.exp
        rates = [rate(truth[group][0] + truth[group][1] * x) for group, x in asked]
        # Each table has 600 events or more, so chance moves its total by about 4%.
        self.assertAlmostEqual(sum(float(row["mean"]) for row in answers) / sum(rates), 1, delta=0.12)
        covered = sum(float(row["lower"]) <= true <= float(row["upper"]) for row, true in zip(answers, rates))
        self.assertTrue(least_coverage <= covered / len(rates) <= 0.99, covered / len(rates))

    def test_rare_events_in_small_groups(self) -> None:
        self.check("logistic", (3000, 5), (-4, 1.5), 0.86)
        self.check("poisson", (2500, 3), (-3, 1), 0.87)

    def test_counts_that_vary_more_than_poisson_ones(self) -> None:
        self.check("negative-binomial", (300, 6), (0, 1), 0.9)

    def test_a_small_first_table_does_not_stop_the_models_learning(self) -> None:
        for family in ("logistic", "poisson"):
            self.check(family, (150, 20), (-1.5, 1), 0.88, lambda group, row: group >= 4 and 1 + row // 4)

    def test_the_loss_is_near_that_of_the_true_prior(self) -> None:
        if not SCRIPT.exists() or not find_spec("numpy"):
            self.skipTest("it needs NumPy, and the folder of public data")
        for scenarios in ("large counts", "drifting input"):
            words = [sys.executable, "-B", str(SCRIPT), COMMAND, "--seed", "0", "--only", scenarios]
            done = subprocess.run(words, capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


if __name__ == "__main__":
    main()
