"""What is special to --family logistic. test_families.py has what it shares with the others."""

import math

from harness import CommandTest, main

LOGISTIC = ("--family", "logistic")
FLAT = (*LOGISTIC, "--prior", "flat")
MODE = (*FLAT, "--method", "laplace")
FIT = ("fit", "t.csv", "--target", "y")


class Logistic(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.unit = (*LOGISTIC, "--prior", self.prior({"mean": 0, "covariance": 1}))

    def test_every_way_to_write_three_ones_and_a_zero_gives_their_log_odds(self) -> None:
        for table, flags in (
            ("y\n1\n1.0\n1\n0\nNA\n", ()),
            ('y\nTRUE\n Yes \n"true"\nnO\n', ()),
            ("y\nt\nt\nf\nt\n", ()),
            ("y,n\n0.75,4\n", ("--counts", "n")),
            ("y,n\n3,4\n", ("--trials", "n")),
            ("y,n\nyes,3\nFalse,1\n", ("--counts", "n")),
        ):
            (row,) = self.fit(table, *MODE, *flags).rows
            self.assert_cells(row, rows="4", status="ok", noise_sd="", dof="", log_evidence="")
            self.assertAlmostEqual(float(row["coef_intercept"]), math.log(3), 6)
            self.assertAlmostEqual(float(row["se_intercept"]), math.sqrt(4 / 3), 5)

    def test_any_other_target_is_an_error(self) -> None:
        for cell, flags, message in (
            ("2", (), 't.csv:3: column "y" holds "2", but a logistic target is 0 or 1'),
            ("-1", (), '"-1", but a logistic target'),
            ("maybe", (), '"maybe", but a logistic target'),
            ("0.5", (), "a share needs --counts"),
            ("3", ("--counts", "n"), "the share of ones among the row's count"),
        ):
            self.write("t.csv", f"y,n\n1,4\n{cell},4\n")
            self.assert_refused(1, message, *FIT, *LOGISTIC, *flags)

    def test_a_target_that_may_have_a_thousands_separator_is_named(self) -> None:
        self.write("t.csv", "k;y\na;1.000\n")
        self.assert_refused(1, 't.csv:2: column "y" holds "1.000", where "." may be', *FIT, *LOGISTIC)

    def test_a_prior_with_noise_is_refused(self) -> None:
        noisy = self.write("p.json", '{"mean": 0, "covariance": 1, "noise_variance": 1}')
        self.write("t.csv", "y\n1\n")
        self.assert_refused(1, "logistic models have no noise", *FIT, *LOGISTIC, "--prior", noisy)

    def test_predictions_are_of_the_probability(self) -> None:
        fitted = self.fit("y\n1\n0\n", *self.unit, "--method", "laplace", "--save", "m", "--verify")
        self.assert_cells(fitted.rows[0], coef_intercept=0, log_evidence=math.log(0.25 / math.sqrt(1.5)))
        self.assertEqual(self.succeed("show", "m").out, fitted.out)
        (row,) = self.succeed("predict", "m", "-", "--quantile", "0.975", "--verify", input=b"u\n1\n").rows
        upper = 1 / (1 + math.exp(-1.959963984540054 / math.sqrt(1.5)))
        self.assert_cells(row, mean=0.5, variance=0.25, lower=1 - upper, upper=upper, quantile=upper, status="ok")

    def test_an_offset_shifts_the_logit_in_fit_and_predict(self) -> None:
        (row,) = self.fit("y,o\n1,2\n0,2\n", *MODE, "--logit-offsets", "o", "--save", "m").rows
        self.assertAlmostEqual(float(row["coef_intercept"]), -2, 6)
        self.assertAlmostEqual(float(self.succeed("predict", "m", "-", input=b"o\n2\n").rows[0]["mean"]), 0.5, 6)
        self.assert_refused(1, 'there is no column "o"', "predict", "m", "-", input=b"u\n2\n")

    def test_one_class_has_no_answer_under_the_flat_prior(self) -> None:
        outcome = self.fit("y\n1\n1\n", *FLAT)
        self.assertNotEqual(outcome.column("status"), ["ok"])
        self.assertIn("outcomes that its features separate", outcome.err)

    def test_rows_that_had_no_mode_are_warned_of_once_the_model_has_one(self) -> None:
        self.assertNotIn("leave out", self.fit("y\n0\n0\n0\n", *FLAT, "--save", "m").err)
        outcome = self.succeed("update", "m", "-", input=b"y\n0\n1\n")
        self.assert_cells(outcome.rows[0], status="ok", rows="5")
        self.assertIn("leave out 3 earlier rows", outcome.err)

    def test_no_ones_in_ten_rows_are_not_taken_for_one_in_ten(self) -> None:
        # Under a prior of sd 10, integration gives 0.0098. The mode and its curvature give 0.116.
        wide = (*LOGISTIC, "--prior", self.write("wide.json", '{"mean": 0, "covariance": 100}'), "--save", "m")
        for method, expected in (("bayes", 0.0098), ("laplace", 0.116)):
            self.fit("y\n" + "0\n" * 10, *wide, "--method", method)
            (chance,) = self.succeed("predict", "m", "-", input=b"u\n1\n").column("mean")
            self.assertAlmostEqual(float(chance), expected, delta=expected / 10)

    def test_separated_classes_keep_their_rows_under_the_default_prior(self) -> None:
        table = "k,x,y\n" + "".join(f"{k},{x},{int(x > 0)}\n" for k in "abc" for x in (-2, -1, 1, 2))
        for method in ("bayes", "laplace"):
            outcome = self.fit(table, *LOGISTIC, "--by", "k", "--features", "x", "--method", method)
            self.assertEqual("the evidence has no maximum" in outcome.err, method == "laplace")
            self.assert_cells(outcome.rows[0], status="ok", rows="4")
            self.assertTrue(1 < float(outcome.rows[0]["coef_x"]) < 10, outcome.out)


if __name__ == "__main__":
    main()
