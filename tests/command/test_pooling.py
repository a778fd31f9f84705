"""The prior that is learned from all the groups."""

import json
import math
import random
import unittest

from harness import BACKEND, CommandTest, main

# Balanced, so that the maximum is that of a one-way analysis of variance. The noise variance is the mean square
# within the groups, 2. The group means 0, 4 and 8 have variance 32/3, of which 2/2 is noise.
BALANCED = "k,y\na,-1\na,1\nb,3\nb,5\nc,7\nc,9\n"
BY = ("--by", "k")
ML = ("--method", "ml")
LAPLACE = ("--family", "logistic", "--method", "laplace")
# Twelve groups whose levels and slopes differ. The promotion p never ran.
LINES = "k,x,p,y\n" + "".join(
    f"{i % 12},{i % 7},0,{10 + i % 12 + (2 + i % 4 / 4) * (i % 7) + i * i % 11 / 5}\n" for i in range(96)
)


class Pooling(CommandTest):
    def test_maximum_likelihood_gives_the_mixed_model(self) -> None:
        outcome = self.fit(BALANCED, *BY, *ML, "--save-prior", "p.json", "--verify")
        prior = json.loads((self.folder / "p.json").read_text())
        self.assertEqual(list(prior), ["mean", "precision_factor", "noise_variance", "population", "terms"])
        self.assertAlmostEqual(prior["mean"][0], 4, 4)
        self.assertAlmostEqual(prior["precision_factor"][0][0], math.sqrt(3 / 29), 4)
        self.assertAlmostEqual(prior["noise_variance"], 2, 4)
        self.assertAlmostEqual(float(outcome.rows[0]["coef_intercept"]), 4 * 3 / 32, 4)
        self.assertIn('pooled prior from 3 groups: "intercept" 4 (spread 3.11)\n', outcome.err)

    def test_the_population_is_printed_from_the_model_file(self) -> None:
        # The restricted variance of the group means is 16, of which 1 is noise. Student's 90% at 2 dof is 2.92.
        self.fit(BALANCED, *BY, "--method", "reml", "--save", "m")
        self.succeed("update", "m", "-", "--variance-floor", "1e-9", input=b"k,y\n")
        (row,) = self.succeed("population", "m", "--level", "0.9").rows
        self.assertEqual(list(row), ["term", "mean", "standard_error", "lower", "upper", "spread"])
        error = math.sqrt(16 / 3)
        for name, expected in zip(list(row)[1:], (4, error, 4 - 2.92 * error, 4 + 2.92 * error, math.sqrt(15))):
            self.assertAlmostEqual(float(row[name]), expected, 2, name)

    def test_what_needs_a_pooled_linear_model_is_refused(self) -> None:
        self.fit(BALANCED, *BY, "--prior", "flat", "--save", "flat")
        self.fit(BALANCED, *BY, "--save", "bayes")
        self.fit(BALANCED, *BY, *ML, "--common-noise", "--save", "ml")
        fit = ("fit", "-", "--target", "y")
        self.assert_refused(1, "population", "population", "flat")
        self.assert_refused(1, "differ", "merge", "bayes", "ml", "--save", "n", "--again")
        for more in (("--method", "mle"), (*ML, "--prior", "flat"), (*ML, "--family", "logistic")):
            self.assert_refused(2, "--method", *fit, *more, input=b"")

    def test_a_far_group_is_named_and_leaves_the_others_alone(self) -> None:
        fit = (*BY, "--features", "x")
        clean = self.fit(LINES, *fit, "--save", "m")
        self.assertNotIn("warning", clean.err)
        wild = "k,x,p,y\nz,1,0,1e9\nz,2,0,5\n"
        for outcome in (self.fit(LINES + wild[8:], *fit), self.succeed("update", "m", "-", input=wild.encode())):
            self.assertRegex(outcome.err, 'warning: the pooled prior sets aside 1 group with .*: "z"\n')
            for row, before in zip(outcome.rows, clean.rows):
                self.assertAlmostEqual(float(row["coef_x"]), float(before["coef_x"]), delta=float(row["se_x"]) / 20)

    def test_a_promotion_that_never_ran_cannot_be_forecast(self) -> None:
        outcome = self.fit(LINES, *BY, "--features", "x,p", "--save", "m", "--verify")
        self.assertEqual((set(outcome.column("se_p")), set(outcome.column("status"))), ({"inf"}, {"ok"}))
        asked = self.succeed("predict", "m", "-", input=b"k,x,p\n1,2,0\n1,2,1\nz,2,0\nz,2,1\n")
        self.assertEqual(asked.column("status"), ["ok", "unidentified", "new_key", "unidentified"])

    def test_a_saved_prior_gives_the_same_results_again(self) -> None:
        table = "k,x,y\n" + "".join(f"{i % 5},{i % 7},{i % 5 * (i % 7) + i * i % 11}\n" for i in range(30))
        for choice in ((), ("--common-noise",), ML, ("--prior", "flat")):
            first = self.fit(table, *BY, "--features", "x", *choice, "--save-prior", "p.json", "--save", "m")
            self.assertEqual(self.fit(table, *BY, "--features", "x", "--prior", "p.json").out, first.out)
            self.assertEqual(self.succeed("show", "m", "--save-prior", "q.json").out, first.out)
            self.assertEqual((self.folder / "q.json").read_text(), (self.folder / "p.json").read_text())

    def test_a_saved_prior_is_refused_for_other_terms(self) -> None:
        table = "k,a,b,y\n" + "".join(f"{i % 5},{i % 7},{i % 3},{i % 7 + i * i % 11}\n" for i in range(30))
        self.fit(table, *BY, "--features", "a,b", "--save-prior", "p.json")
        prior = json.loads((self.folder / "p.json").read_text())
        self.assertEqual(prior.pop("terms"), ["intercept", "a", "b"])
        swapped = ("fit", "t.csv", "--target", "y", *BY, "--features", "b,a", "--save", "m", "--prior")
        self.assert_refused(1, 'its term 2 is "a", but the models\' is "b"', *swapped, "p.json")
        self.assert_refused(1, "names 1 term, but", *swapped, self.prior(prior | {"terms": ["a"]}))
        self.assert_refused(1, "not a list of names", *swapped, self.prior(prior | {"terms": [1, 2, 3]}))
        self.assertFalse((self.folder / "m").exists())
        self.succeed(*swapped, self.prior(prior))

    @unittest.skipUnless(BACKEND == "cpu", "it takes thousands of groups, and the rule is the same for every backend")
    def test_a_few_rows_that_say_much_of_a_feature_are_learned_from(self) -> None:
        rng = random.Random(1)
        self.check_promotion("gaussian", 0.1, lambda key, promotion: key % 5 + 5 * promotion + rng.gauss(0, 1))
        self.check_promotion("poisson", 0.2, lambda key, promotion: (key % 5 + 1) * 3**promotion + rng.randrange(4))

    def check_promotion(self, family, near, response) -> None:
        """An update must end within `near` standard errors of one fit."""

        def rows(keys: list[int], promotion: int) -> str:
            return "".join(f"{k},{promotion},{response(k, promotion)}\n" for k in keys)

        def is_learned(*words: str, table: str = "") -> bool:
            return "pooled prior from" in self.succeed(*words, input=table.encode()).err

        head, fit = "k,p,y\n", (*BY, "--features", "p", "--family", family)
        never, promoted = head + rows(list(range(2000)) * 4, 0), rows([0, 1] * 5, 1)
        self.fit(head + promoted, *fit, "--save", "promoted")
        for earlier in (never, never + rows([9], 1)):
            self.fit(earlier, *fit, "--save", "m")
            self.assertTrue(is_learned("merge", "m", "promoted", "--save", "n"))
            self.assertFalse(is_learned("update", "m", "-", table=head + rows([7], 0)))
            updated = self.succeed("update", "m", "-", input=(head + promoted).encode()).rows[100]
            whole = self.fit(earlier + promoted, *fit).rows[100]
            self.assertAlmostEqual(float(updated["coef_p"]), float(whole["coef_p"]), delta=float(whole["se_p"]) * near)
            self.assertTrue(is_learned("drop", "m", "-", table="k\n0\n"))
            self.assertTrue(is_learned("update", "n", "-", "--replace", table=head + rows([0], 0)))

    def test_a_new_key_is_answered_from_it(self) -> None:
        self.fit(BALANCED, *BY, *ML, "--save", "m")
        (row,) = self.succeed("predict", "m", "-", input=b"k\nz\n").rows
        self.assertEqual(row["status"], "new_key")
        self.assertAlmostEqual(float(row["variance"]), 29 / 3 + 2, 3)

    def test_an_exact_fit_takes_part_and_gets_its_noise_from_the_others(self) -> None:
        outcome = self.fit(BALANCED + "z,0\nz,0\nz,0\n", *BY)
        self.assertIn("pooled prior from 4 groups", outcome.err)
        self.assertEqual(outcome.column("status"), ["ok"] * 4)
        self.assertGreater(float(outcome.rows[3]["noise_sd"]), 0.3)

    def test_a_variance_floor_keeps_groups_that_look_alike_apart(self) -> None:
        # Every group has mean 0, so the variance between them falls to the floor: half the noise's, or 2 rows' worth.
        alike = "k,y\n" + "".join(f"{k},-1\n{k},1\n" for k in "abc")
        floor = ("--variance-floor", "0.5")
        for outcome in (
            self.fit(alike, *BY, *ML, *floor, "--save", "m"),
            self.succeed("update", "m", "-", *floor, input=b"k,y\n"),
            self.succeed("merge", "m", "--save", "n", *floor),
        ):
            self.assertAlmostEqual(float(outcome.rows[0]["se_intercept"]), 0.5, 4)

    def test_a_variance_floor_counts_at_once_in_a_family_that_iterates(self) -> None:
        alike = "k,y\n" + "".join(f"{k},0\n{k},1\n" for k in "abc")
        self.fit(alike, *BY, *LAPLACE, "--variance-floor", "0.1", "--save", "m")
        for words, floor in (
            (("fit", "t.csv", "--target", "y", *BY, *LAPLACE), 0.5),
            (("update", "m", "-"), 2),
            (("merge", "m", "--save", "n"), 0.25),
        ):
            error = self.succeed(*words, "--variance-floor", str(floor), input=b"k,y\n").rows[0]["se_intercept"]
            self.assertAlmostEqual(float(error), (1 / floor + 2 / 4) ** -0.5, 4, words)

    def test_a_collapsed_variance_and_an_idle_feature_are_named(self) -> None:
        alike = "k,y,z\n" + "".join(f"{k},0,7\n{k},1,7\n" for k in "abc")
        for fit in ((*BY, *ML), (*BY, *LAPLACE)):
            self.assertIn("standard error is too small", self.fit(alike, *fit).err)
            floored = self.fit(alike, *fit, "--features", "z", "--variance-floor", "0.5").err
            self.assertNotIn("too small", floored)
            self.assertIn('warning: "z" is constant', floored)
        for family in ("gaussian", "logistic"):
            self.assertNotIn("too small", self.fit(alike, *BY, "--family", family).err)

    def test_a_model_file_remembers_its_latest_variance_floor(self) -> None:
        alike = "k,y\n" + "".join(f"{k},-1\n{k},1\n" for k in "abc")
        self.fit(alike, *BY, *ML, "--variance-floor", "0.5", "--save", "m")
        self.fit("k,y\na,NA\n", *BY, *ML, "--save", "empty")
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

    def test_only_groups_with_rows_count_toward_two(self) -> None:
        for table, cause in (
            ("k,y\na,-1\na,1\nc,NA\n", "pooling needs 2 groups with rows, and has 1\n"),
            ("k,y\n" + "a,0\nb,0\nc,0\n" * 2, ""),
        ):
            outcome = self.fit(table, *BY)
            self.assertIn(f"the prior is flat: {cause}", outcome.err)
            self.assertEqual(outcome.out, self.fit(table, *BY, "--prior", "flat").out)

    def test_it_is_learned_once_an_update_brings_the_second_group(self) -> None:
        self.fit("k,y\na,-1\na,1\n", *BY, "--save", "m")
        updated = self.succeed("update", "m", "-", input=b"k,y\nb,3\nb,5\n")
        self.assertIn("pooled prior from 2 groups", updated.err)
        self.assert_same_results(updated, self.fit(BALANCED.replace("c,7\nc,9\n", ""), *BY), 1e-5)


if __name__ == "__main__":
    main()
