"""The prior that is learned from all the groups."""

import json
import math

from harness import CommandTest, main

# Balanced, so that the maximum is that of a one-way analysis of variance. The noise variance is the mean square
# within the groups, 2. The group means 0, 4 and 8 have variance 32/3, of which 2/2 is noise.
BALANCED = "k,y\na,-1\na,1\nb,3\nb,5\nc,7\nc,9\n"
BY = ("--by", "k")


class Pooling(CommandTest):
    def test_common_noise_gives_the_mixed_model(self) -> None:
        outcome = self.fit(BALANCED, *BY, "--common-noise", "--save-prior", "p.json", "--verify")
        prior = json.loads((self.folder / "p.json").read_text())
        self.assertEqual(list(prior), ["mean", "precision_factor", "noise_variance"])
        self.assertAlmostEqual(prior["mean"][0], 4, 4)
        self.assertAlmostEqual(prior["precision_factor"][0][0], math.sqrt(3 / 29), 4)
        self.assertAlmostEqual(prior["noise_variance"], 2, 4)
        self.assertAlmostEqual(float(outcome.rows[0]["coef_intercept"]), 4 * 3 / 32, 4)
        evidence = sum(map(float, outcome.column("log_evidence")))
        self.assertRegex(
            outcome.err, rf"pooled prior from 3 groups: log evidence {evidence:.3f}, converged in \d+ step"
        )

    def test_a_saved_prior_gives_the_same_results_again(self) -> None:
        table = "k,x,y\n" + "".join(f"{i % 5},{i % 7},{i % 5 * (i % 7) + i * i % 11}\n" for i in range(30))
        for choice in ((), ("--common-noise",), ("--prior", "flat")):
            first = self.fit(table, *BY, "--features", "x", *choice, "--save-prior", "p.json", "--save", "m")
            self.assertEqual(self.fit(table, *BY, "--features", "x", "--prior", "p.json").out, first.out)
            self.assertEqual(self.succeed("show", "m", "--save-prior", "q.json").out, first.out)
            self.assertEqual((self.folder / "q.json").read_text(), (self.folder / "p.json").read_text())

    def test_a_new_key_is_answered_from_it(self) -> None:
        self.fit(BALANCED, *BY, "--common-noise", "--save", "m")
        (row,) = self.succeed("predict", "m", "-", input=b"k\nz\n").rows
        self.assertEqual(row["status"], "new_key")
        self.assertAlmostEqual(float(row["variance"]), 29 / 3 + 2, 3)

    def test_an_exact_fit_is_left_out_and_counted_but_gets_a_model(self) -> None:
        outcome = self.fit(BALANCED + "z,0\nz,0\nz,0\n", *BY, "--common-noise")
        self.assertRegex(outcome.err, "pooled prior from 3 groups: .*; left out 1 exact fit")
        self.assertEqual(outcome.column("status"), ["ok"] * 4)
        self.assertAlmostEqual(float(outcome.rows[0]["coef_intercept"]), 4 * 3 / 32, 4)

    def test_many_exact_fits_are_warned_of(self) -> None:
        varied = "k,y\n" + "".join(f"{k},{k}\n{k},{k + 1}\n" for k in range(10))
        self.assertNotIn("warning", self.fit(varied + "a,0\n" * 2, *BY).err)
        self.assertIn("so many exact fits", self.fit(varied + "a,0\nb,0\n" * 2, *BY).err)

    def test_a_variance_floor_keeps_groups_that_look_alike_apart(self) -> None:
        # Every group has mean 0, so the variance between them falls to the floor: half the noise's, or 2 rows' worth.
        alike = "k,y\n" + "".join(f"{k},-1\n{k},1\n" for k in "abc")
        floor = ("--variance-floor", "0.5")
        for outcome in (
            self.fit(alike, *BY, "--common-noise", *floor, "--save", "m"),
            self.succeed("update", "m", "-", *floor, input=b"k,y\n"),
            self.succeed("merge", "m", "--save", "n", *floor),
        ):
            self.assertAlmostEqual(float(outcome.rows[0]["se_intercept"]), 0.5, 4)
        clicks = self.fit(alike.replace("-1", "0"), *BY, "--family", "logistic", *floor, "--save", "clicks")
        self.assertAlmostEqual(float(clicks.rows[0]["se_intercept"]), math.sqrt(1 / (2 + 2 / 4)), 4)

    def test_a_collapsed_variance_and_an_idle_feature_are_named(self) -> None:
        alike = "k,y,z\n" + "".join(f"{k},0,7\n{k},1,7\n" for k in "abc")
        for family in ("gaussian", "logistic"):
            fit = (*BY, "--family", family)
            self.assertIn("standard error is too small", self.fit(alike, *fit).err)
            floored = self.fit(alike, *fit, "--features", "z", "--variance-floor", "0.5").err
            self.assertNotIn("too small", floored)
            self.assertIn('warning: "z" is constant', floored)
        self.assertNotIn("too small", self.fit(BALANCED, *BY).err)

    def test_a_model_file_remembers_its_latest_variance_floor(self) -> None:
        alike = "k,y\n" + "".join(f"{k},-1\n{k},1\n" for k in "abc")
        self.fit(alike, *BY, "--common-noise", "--variance-floor", "0.5", "--save", "m")
        self.fit("k,y\na,NA\n", *BY, "--common-noise", "--save", "empty")
        for words, prior_rows in (
            (("update", "m", "-"), 2),
            (("merge", "empty", "m", "--save", "n"), 2),
            (("update", "n", "-", "--variance-floor", "0.125"), 8),
            (("update", "n", "-"), 8),
            (("merge", "n", "empty", "--save", "n", "--variance-floor", "1"), 1),
        ):
            error = float(self.succeed(*words, input=b"k,y\n").rows[0]["se_intercept"])
            self.assertAlmostEqual(error, 1 / math.sqrt(2 + prior_rows), 4, words)

    def test_a_variance_floor_needs_a_prior_to_learn(self) -> None:
        self.fit(BALANCED, *BY, "--prior", "flat", "--save", "m")
        fit = ("fit", "-", "--target", "y", "--variance-floor")
        for words, status, cause in (
            ((*fit, "0"), 2, "is not from 1e-16 to 100"),
            ((*fit, "1", "--prior", "flat"), 2, "needs the pooled --prior"),
            (("update", "m", "-", "--variance-floor", "1"), 1, "models keep their prior"),
            (("merge", "m", "--save", "n", "--variance-floor", "1"), 1, "models keep their prior"),
        ):
            self.assert_refused(status, cause, *words, input=b"")

    def test_only_groups_that_it_can_learn_from_count_toward_three(self) -> None:
        two = "k,y\na,-1\na,1\nb,3\nb,5\n"
        for table, cause in (
            (two + "c,NA\n", "pooling needs 3 groups with rows, and has 2\n"),
            (two + "c,1\nc,1\n", "pooling needs 3 groups with rows, and has 2 beside 1 exact fit"),
            ("k,y\n" + "a,0\nb,0\nc,0\n" * 2, ""),
        ):
            outcome = self.fit(table, *BY)
            self.assertIn(f"the prior is flat: {cause}", outcome.err)
            self.assertEqual(outcome.out, self.fit(table, *BY, "--prior", "flat").out)

    def test_it_is_learned_once_an_update_brings_the_third_group(self) -> None:
        self.fit(BALANCED.replace("c,7\nc,9\n", ""), *BY, "--common-noise", "--save", "m")
        updated = self.succeed("update", "m", "-", input=b"k,y\nc,7\nc,9\n")
        self.assert_same_results(updated, self.fit(BALANCED, *BY, "--common-noise"), 1e-5)


if __name__ == "__main__":
    main()
