"""The files in tests/compat that the command and Python's tables wrote. Each test says what its file was fitted to."""

import json
import math
import shutil
from pathlib import Path

from harness import CommandTest, main

VERSION_1 = Path(__file__).resolve().parents[1] / "compat" / "version_1"


class Version1(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(VERSION_1, self.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)

    def assert_near(self, cells: list[str], expected: list[float]) -> None:
        """To the tolerance of the search for a pooled prior."""
        self.assertEqual(len(cells), len(expected))
        for cell, value in zip(cells, expected):
            self.assertAlmostEqual(float(cell), value, delta=1e-6)

    def test_a_summary_with_a_pooled_prior_and_that_prior(self) -> None:
        # The noise variance is 2 and that between the groups 29/3, so each mean keeps 29/32 of its distance from 6.
        table = 'k,y\na,1\na,3\nb,5\nb,7\n"c, é",9\n"c, é",11\n'
        outcome = self.fit(table, "--by", "k", "--prior", "known_noise.json")
        self.assert_near(outcome.column("coef_intercept"), [2.375, 6, 9.625])
        self.assert_near(outcome.column("se_intercept"), [math.sqrt(29 / 32)] * 3)
        self.assert_cells(outcome.rows[0], rows=2, noise_sd=math.sqrt(2), dof="inf")

        # The model file's prior has no population, so it is learned again from the rows that the file holds.
        shown = self.succeed("show", "command_pooled.model")
        self.assertEqual(shown.column("k"), ["a", "b", "c, é"])
        self.assert_same_results(shown, self.fit(table, "--by", "k", "--common-noise"), 1e-6)
        self.assert_near(self.succeed("population", "command_pooled.model").column("mean"), [6])
        twice = self.fit(table + table[4:], "--by", "k", "--common-noise")
        self.write("t.csv", table)
        self.assert_same_results(self.succeed("update", "command_pooled.model", "t.csv"), twice, 1e-6)

    def test_a_summary_that_has_forgotten_and_has_a_variance_floor(self) -> None:
        # Three groups hold -1 and 1, counted twice and then halved.
        table = "k,y\n" + "".join(f"{k},-1\n{k},1\n" for k in "abc")
        expected = self.fit(table, "--by", "k", "--common-noise", "--variance-floor", "0.5").column("se_intercept")
        for outcome in (
            self.succeed("show", "forgotten.model"),
            self.succeed("update", "forgotten.model", "-", input=b"k,y\n"),
        ):
            self.assert_near(outcome.column("rows"), [2] * 3)
            self.assert_near(outcome.column("se_intercept"), list(map(float, expected)))

    def test_logistic_models_with_a_pooled_prior_and_that_prior(self) -> None:
        table = "k,y,n\na,0.25,20\nb,0.5,20\nc,0.75,20\n"
        precision = json.loads((VERSION_1 / "logistic.json").read_text())["precision_factor"][0][0] ** 2
        options = ("--by", "k", "--counts", "n", "--family", "logistic")
        for outcome in (
            self.succeed("show", "command_logistic.model"),
            self.fit(table, *options, "--prior", "logistic.json", "--method", "laplace"),
        ):
            self.assertEqual(outcome.column("k"), ["a", "b", "c"])
            for row, share in zip(outcome.rows, (0.25, 0.5, 0.75)):
                mode = float(row["coef_intercept"])
                p = 1 / (1 + math.exp(-mode))
                self.assertAlmostEqual(20 * (share - p), precision * mode, delta=1e-6)
                self.assert_near([row["se_intercept"]], [(20 * p * (1 - p) + precision) ** -0.5])

        # With only an intercept, earlier rows are revived almost exactly. The prior is learned again.
        twice = self.fit(table + table[6:], *options)
        merged = self.succeed("merge", "command_logistic.model", "command_logistic.model", "--save", "both")
        updated = self.succeed("update", "command_logistic.model", "-", "--verify", input=table.encode())
        for outcome in (merged, updated):
            self.assert_same_results(outcome, twice, 5e-3)
        self.assertEqual(self.succeed("show", "command_logistic.model").out, updated.out)

    def test_one_model_with_a_given_prior_and_that_prior(self) -> None:
        # The precision is [3 2; 2 6], its product with the mean is (12, 0), and the residual's square is 156/7.
        for outcome in (
            self.succeed("show", "command_single.model"),
            self.fit("x,y\n0,8\n1,4\n", "--features", "x", "--prior", "unknown_noise.json"),
        ):
            (row,) = outcome.rows
            self.assert_cells(row, coef_intercept=36 / 7, coef_x=-12 / 7, noise_sd=math.sqrt(23 / 7), dof=8)

    def test_a_table_with_categories_and_keys_that_are_values(self) -> None:
        # The prior is flat. Store 7 had 1 and 3 on the low shelf and 6 and 8 on the top; store 8, 10 and 14 on each.
        first, second = self.succeed("show", "python_table.model").rows
        self.assert_cells(first, store="7", opened="2020-03-04", coef_intercept=2, **{"coef_shelf[top]": 5})
        self.assert_cells(second, store="8", coef_intercept=12, noise_sd=math.sqrt(8), dof=2)
        queries = self.write("q.csv", "store,opened,shelf\n07.0,2020-03-04 00:00,top\n")
        self.assert_cells(self.succeed("predict", "python_table.model", queries).rows[0], mean=7, status="ok")


if __name__ == "__main__":
    main()
