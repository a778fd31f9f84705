"""What fit, predict, show and info print, in numbers that can be checked on paper."""

import gzip
import math

from harness import BACKEND, UNIT_PRIOR, CommandTest, main

LINE = "x,y\n0,1\n1,2\n2,2\n"


class Fit(CommandTest):
    def test_one_group_gets_the_flat_prior_and_so_least_squares(self) -> None:
        outcome = self.fit(LINE, "--features", "x")
        header = "rows,status,coef_intercept,se_intercept,coef_x,se_x,noise_sd,dof,log_evidence\n"
        self.assertTrue(outcome.out.startswith(header))
        (row,) = outcome.rows
        self.assert_cells(row, rows="3", status="ok", coef_intercept=7 / 6, coef_x=0.5, se_x=math.sqrt(1 / 12))
        self.assert_cells(row, noise_sd=math.sqrt(1 / 6), dof="1", log_evidence="")
        self.assertIn("the prior is flat: pooling needs 2 groups, and has 1", outcome.err)

    def test_every_form_of_one_prior_gives_one_result(self) -> None:
        forms = [("covariance", 0.25), ("covariance", [0.25, 0.25]), ("precision", [[4, 0], [0, 4]])]
        for field, value in [*forms, ("precision_factor", [[0, 2], [2, 0]])]:
            prior = self.prior({"mean": [0, 0], field: value, "noise_variance": 1})
            (row,) = self.fit(LINE, "--features", "x", "--prior", prior).rows
            # The precision is [[7, 3], [3, 9]], and X'y is (5, 6).
            self.assert_cells(row, coef_intercept=0.5, coef_x=0.5, se_x=math.sqrt(7 / 54), dof="inf")

    def test_weights_sharpen_and_counts_repeat(self) -> None:
        options = ("--weights", "w", "--counts", "n", "--prior", self.prior(UNIT_PRIOR))
        (row,) = self.fit("y,w,n\n7,2,3\n100,0,1\n100,1,0\n", *options).rows
        self.assert_cells(row, rows="3", coef_intercept=6, se_intercept=math.sqrt(1 / 7))

    def test_models_come_in_order_of_first_appearance_and_keys_are_text(self) -> None:
        outcome = self.fit("a,b,y\n7,x,1\n07,x,2\nNA,x,3\n7,x,5\n7x,,9\n7,xx,4\n", "--by", "a,b", "--prior", "flat")
        keys = [(row["a"], row["b"], row["rows"]) for row in outcome.rows]
        self.assertEqual(keys, [("7", "x", "2"), ("07", "x", "1"), ("NA", "x", "1"), ("7", "xx", "1")])
        self.assert_cells(outcome.rows[0], coef_intercept=3, status="ok")
        self.assert_cells(outcome.rows[1], coef_intercept="", status="unidentified")
        self.assertIn(f"4 models: 1 ok, 3 unidentified on {BACKEND}", outcome.err)

    def test_a_row_with_a_missing_cell_is_counted_and_its_key_gets_a_model(self) -> None:
        table = "k,x,y\na,,1\nb,1,NA\n,1,1\nb,1,4\nb,NaN,1\nb,null,1\n"
        outcome = self.fit(table, "--by", "k", "--features", "x", "--no-intercept", "--prior", self.prior(UNIT_PRIOR))
        self.assert_cells(outcome.rows[0], k="a", rows="0", status="ok", coef_x=0, se_x=1)
        self.assert_cells(outcome.rows[1], k="b", rows="1", status="ok", coef_x=2)
        self.assertIn("used 1 row; skipped 4 rows with a missing cell; skipped 1 row with an empty key", outcome.err)

    def test_an_overflow_spoils_only_its_own_model(self) -> None:
        outcome = self.fit("k,y\na,1e200\nb,4\n", "--by", "k", "--prior", self.prior(UNIT_PRIOR))
        self.assertEqual(outcome.column("status"), ["invalid_data", "ok"])
        self.assertIn("have rejected 1 row", outcome.err)

    def test_a_header_alone_gives_the_prior_or_no_models(self) -> None:
        self.assertEqual(self.fit("k,y\n").column("status"), ["unidentified"])
        self.assertEqual(self.fit("k,y\n", "--by", "k", "--save", "m").rows, [])
        self.assertEqual(self.succeed("predict", "m", "-", input=b"k\na\n").column("status"), ["new_key"])


class SavedModels(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        options = ("--by", "k", "--features", "x", "--no-intercept", "--weights", "w", "--save", "m")
        self.fitted = self.fit("k,x,y,w\na,1,2,1\nb,1,8,3\n", *options, "--prior", self.prior(UNIT_PRIOR))

    def test_show_prints_what_fit_did(self) -> None:
        shown = self.succeed("show", "m", "--verify")
        self.assertEqual(shown.out, self.fitted.out)
        self.assertIn(f"verified {BACKEND}", shown.err)

    def test_predict_answers_every_row_in_order(self) -> None:
        outcome = self.succeed(
            "predict", "m", self.write("q.csv", "x,k,w\n2,b,1\n1,c,1\n,a,1\n1,,1\n1,a,1\n"), "--verify"
        )
        header = "k,mean,variance,epistemic_variance,aleatoric_variance,lower,upper,status\n"
        self.assertTrue(outcome.out.startswith(header))
        known, new, no_number, no_key, last = outcome.rows
        self.assert_cells(known, k="b", mean=12, variance=2, epistemic_variance=1, aleatoric_variance=1, status="ok")
        self.assert_cells(new, k="c", mean=0, upper=1.959963984540054 * math.sqrt(2), status="new_key")
        self.assert_cells(no_number, k="a", mean="", status="invalid_data")
        self.assert_cells(no_key, k="", mean="", status="invalid_data")
        self.assert_cells(last, k="a", mean=1, variance=1.5)

    def test_without_the_weights_there_is_a_mean_but_no_interval(self) -> None:
        outcome = self.succeed("predict", "m", "-", "--quantile", "0.5", input=b"k,x\nb,2\n")
        self.assert_cells(outcome.rows[0], mean=12, epistemic_variance=1, variance="", upper="", quantile="")
        self.assertIn('warning: standard input: there is no column "w"', outcome.err)

    def test_predict_takes_weights_a_level_and_standard_input(self) -> None:
        (row,) = self.succeed("predict", "m", "-", "--level", "0.5", input=b"k,x,w\na,1,2\n").rows
        self.assert_cells(row, aleatoric_variance=0.5, lower=1 - 0.6744897501960817)

    def test_a_quantile_is_one_more_column(self) -> None:
        outcome = self.succeed("predict", "m", "-", "--quantile", "0.25", "--verify", input=b"k,x,w\na,1,2\na,,1\n")
        self.assertEqual(list(outcome.rows[0])[-3:], ["upper", "status", "quantile"])
        self.assert_cells(outcome.rows[0], quantile=1 - 0.6744897501960817)
        self.assert_cells(outcome.rows[1], quantile="", status="invalid_data")

    def test_several_quantiles_and_kept_columns_follow(self) -> None:
        flags = ("--quantile", "0.25,0.5", "--keep", "k,Note,mean")
        (row,) = self.succeed("predict", "m", "-", *flags, input=b"k,x,w,note,mean\na,1,2,=A1,007\n").rows
        self.assertEqual(list(row)[-5:], ["status", "quantile_0.25", "quantile_0.5", "Note", "mean_"])
        self.assert_cells(row, Note="'=A1", mean_="007", **{"quantile_0.25": 1 - 0.6744897501960817, "quantile_0.5": 1})

    def test_a_level_adds_the_coefficients_intervals(self) -> None:
        known = self.succeed("show", "m", "--level", "0.95").rows[1]
        self.assert_cells(known, lower_x=6 - 1.959963984540054 / 2, upper_x=6 + 1.959963984540054 / 2)
        (row,) = self.fit(
            LINE, "--features", "x", "--level", "0.5"
        ).rows  # Half of a Cauchy lies within 1 of its centre.
        self.assert_cells(row, upper_x=0.5 + math.sqrt(1 / 12))

    def test_results_go_to_a_file_whole_or_not_at_all(self) -> None:
        for name, read in (("out.csv", bytes), ("out.csv.gz", gzip.decompress)):
            self.assertEqual(self.succeed("show", "m", "--output", name).out, "")
            self.assert_refused(1, "oops", "predict", "m", "-", "--output", name, input=b"k,x\na,1\na,oops\n")
            self.assertEqual(read((self.folder / name).read_bytes()).decode(), self.fitted.out)

    def test_a_model_of_only_an_intercept_predicts_any_table(self) -> None:
        self.fit("y\n4\n", "--prior", "prior.json", "--save", "m")
        outcome = self.succeed("predict", "m", "-", input=b"note\nfirst\nsecond\n")
        self.assertEqual([round(float(mean), 10) for mean in outcome.column("mean")], [2, 2])


class Info(CommandTest):
    def test_it_names_the_backend(self) -> None:
        self.assertIn(f"backend: {BACKEND}\n", self.succeed("info").out)


if __name__ == "__main__":
    main()
