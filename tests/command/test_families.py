"""What the families that iterate have in common, and what counts and outliers add."""

import json
import math
import random

from draws import RESPONSES
from harness import CommandTest, Outcome, main

HEADER = "k,t,x,y\n"
COLUMNS = ("--by", "k", "--features", "x")
FIT = ("fit", "t.csv", "--target", "y")
POISSON = ("--family", "poisson")
WITH_DISPERSION = ("negative-binomial", "student-t")


def lines_of(family: str) -> list[str]:
    """Four groups of 12 rows, in turn."""
    draw = random.Random(1)
    inputs = [draw.uniform(-1, 1) for _ in range(48)]
    return [f"{i % 4},{i // 4},{x},{RESPONSES[family](draw, i % 4 - 1 + x / 2)}\n" for i, x in enumerate(inputs)]


class Families(CommandTest):
    def assert_near(self, got: Outcome, expected: Outcome, share: float) -> None:
        """To that share of the standard errors."""
        self.assertEqual(got.column("k"), expected.column("k"))
        for row, right in zip(got.rows, expected.rows):
            self.assert_cells(row, status="ok", rows=float(right["rows"]))
            for name in ("coef_intercept", "se_intercept", "coef_x", "se_x"):
                error = float(right[name.replace("coef_", "se_")])
                self.assertAlmostEqual(float(row[name]), float(right[name]), msg=name, delta=share * error)

    def test_updates_and_merges_come_near_one_fit_and_learn_the_prior_again(self) -> None:
        for family in RESPONSES:
            with self.subTest(family):
                lines, options = lines_of(family), (*COLUMNS, "--family", family)
                whole = self.fit(HEADER + "".join(lines), *options, "--save", "m", "--save-prior", "p.json")
                self.assertEqual(list(whole.rows[0])[-1] == "dispersion", family in WITH_DISPERSION)
                self.assertEqual(self.succeed("show", "m").out, whole.out)
                self.assertEqual(self.succeed(*FIT, *options, "--prior", "p.json", "--verify").out, whole.out)
                self.assertEqual(self.succeed("population", "m").column("term"), ["intercept", "x"])

                self.fit(HEADER + "".join(lines[:24]), *options, "--save", "early")
                self.fit(HEADER + "".join(lines[24:]), *options, "--save", "late")
                for words in (("merge", "early", "late", "--save", "both"), ("update", "early", "t.csv")):
                    joined = self.succeed(*words)
                    self.assertIn("pooled prior from 4 groups", joined.err)
                    # Which of six rows are outliers is judged without the other six, and never judged again.
                    self.assert_near(joined, whole, 0.6 if family == "student-t" else 0.2)

    def test_a_rare_dummy_says_no_more_than_its_few_rows_do(self) -> None:
        draw = random.Random(1)
        for family, usual in (("poisson", math.e), ("negative-binomial", math.e), ("logistic", 0.73)):
            lines = [f"{i % 5},0,0,{RESPONSES[family](draw, 1)}\n" for i in range(500)]
            self.fit(HEADER + "0,0,1,0\n" + "".join(lines), *COLUMNS, "--family", family, "--save", "m")
            for row in self.succeed("predict", "m", "-", input=b"k,x\n0,1\n1,1\n").rows:
                self.assertTrue(usual / 20 < float(row["mean"]) < 5 * usual, (family, row))
                self.assertGreater(float(row["upper"]), usual / 2, (family, row))

    def test_the_count_of_a_new_key_is_unknown_without_a_population(self) -> None:
        self.fit(HEADER + "".join(lines_of("poisson")[::2]), *COLUMNS, *POISSON, "--save", "m")
        outcome = self.succeed("predict", "m", "-", input=b"k,x\n0,0\nnew,0\n")
        self.assertEqual(outcome.column("status"), ["ok", "unidentified"])
        self.assertEqual(outcome.rows[1]["mean"], "")

    def test_a_small_scale_is_found_beside_a_large_level(self) -> None:
        draw = random.Random(1)
        lines = [f"{i % 4},{1.7e9 + draw.gauss(0, 0.01)}\n" for i in range(200)]
        row = self.fit("k,y\n" + "".join(lines), "--by", "k", "--family", "student-t").rows[0]
        self.assertAlmostEqual(float(row["dispersion"]), 0.0083, delta=0.002)

    def test_a_rare_value_keeps_its_unit_whichever_part_of_a_merge_has_it(self) -> None:
        draw = random.Random(1)
        for name, rare, rows in (("few", 0.3, 300), ("many", 0.01, 900)):
            lines = [f"{i % 10},0,0,{RESPONSES['poisson'](draw, 1)}\n" for i in range(rows)]
            self.fit(HEADER + f"0,0,{rare},0\n" + "".join(lines), *COLUMNS, *POISSON, "--save", name)
        for first, second in (("few", "many"), ("many", "few")):
            self.succeed("merge", first, second, "--save", "m")
            (row,) = self.succeed("predict", "m", "-", input=b"k,x\n1,0.3\n").rows
            self.assertTrue(math.e / 20 < float(row["mean"]) < 2 * math.e, row)

    def test_trials_are_whole(self) -> None:
        (self.folder / "t.csv").write_text("y,n\n1,3\n1,2.5\n2,4\n")
        self.assert_refused(
            1, 't.csv:3: column "n" holds "2.5", but must be a count', *FIT, "--family", "logistic", "--trials", "n"
        )

    def test_a_weak_prior_gives_way_to_the_pooled_one_at_three_groups(self) -> None:
        lines, options = lines_of("poisson"), (*COLUMNS, *POISSON)
        self.fit(HEADER, *options, "--save", "m")
        for groups in (1, 2, 3):
            outcome = self.succeed("update", "m", "-", input=(HEADER + "".join(lines[groups::4])).encode())
            self.assertEqual(outcome.column("status"), ["ok"] * groups)
            self.assertIn(f"with rows, and has {groups}" if groups < 3 else "pooled prior from 3 groups", outcome.err)
        self.assert_near(outcome, self.fit(HEADER + "".join(line for line in lines if line[0] != "0"), *options), 0.2)
        self.assertIn("the prior is a weak one", self.succeed("drop", "m", "-", input=b"k\n1\n").err)
        self.assert_refused(1, "no population", "population", "m")

    def test_replaced_rows_leave_no_trace(self) -> None:
        lines, options = lines_of("poisson"), (*COLUMNS, *POISSON)
        self.fit(HEADER + "0,0,1,500\n" + "".join(lines), *options, "--save", "m")
        replaced = self.succeed("update", "m", "-", "--replace", input=(HEADER + "".join(lines[::4])).encode())
        self.assert_near(replaced, self.fit(HEADER + "".join(lines), *options), 0.1)

    def test_a_half_life_gives_the_rows_their_aged_counts(self) -> None:
        # Every group has a row at the latest time, which is 11.
        for family, more in (("logistic", {}), ("negative-binomial", {"dispersion": 0.5})):
            options = (*COLUMNS, "--family", family, "--prior", self.prior({"mean": 0, "covariance": 1} | more))
            table = "n," + HEADER
            table += "".join(f"{0.5 ** ((11 - i // 4) / 5)},{line}" for i, line in enumerate(lines_of(family)))
            timed = self.fit(table, *options, "--half-life", "5", "--time", "t")
            self.assert_near(timed, self.fit(table, *options, "--counts", "n"), 2e-3)

    def test_a_far_value_and_a_constant_feature_leave_the_rest_alone(self) -> None:
        lines = lines_of("poisson")
        clean = self.fit(HEADER + "".join(lines), *COLUMNS, *POISSON)
        table = "c," + HEADER + "".join(f"7,{line}" for line in (*lines, "z,0,1e9,3\n", "z,0,1,2\n"))
        outcome = self.fit(table, *COLUMNS, "--features", "c", *POISSON)
        self.assertRegex(outcome.err, 'sets aside 1 group with .*: "z"\n')
        self.assertIn('warning: "c" is constant', outcome.err)
        self.assertEqual(set(outcome.column("se_c")), {"inf"})
        outcome.out = outcome.out[: outcome.out.index("\nz,")]
        self.assert_near(outcome, clean, 0.05)


class Counts(CommandTest):
    def test_the_mode_is_the_count_over_the_exposure_and_an_offset_is_its_logarithm(self) -> None:
        table = f"y,days,o\n3,2,{math.log(2)}\n13,6,{math.log(6)}\n"
        for flags in (("--exposure", "days"), ("--offset", "o")):
            (row,) = self.fit(table, *POISSON, "--prior", "flat", "--method", "laplace", *flags, "--verify").rows
            self.assertAlmostEqual(float(row["coef_intercept"]), math.log(2), 6)
            self.assertAlmostEqual(float(row["se_intercept"]), 1 / 4, 6)

    def test_the_interval_bounds_the_expectation_and_quantiles_are_of_the_count(self) -> None:
        # The rate is known to be 2. At a dispersion of 1, the count is geometric: P(y > k) = 0.8^(k + 1).
        known = {"mean": math.log(2), "covariance": 1e-10}
        for family, more, variance, quantiles in (
            ("poisson", {}, 4, ("2", "7")),
            ("negative-binomial", {"dispersion": 1}, 20, ("0", "10")),
        ):
            prior = ("--prior", self.prior(known | more))
            self.fit("y,days\n2,1\n", "--family", family, *prior, "--exposure", "days", "--save", "m")
            (row,) = self.succeed("predict", "m", "-", "--quantile", "0.1,0.9", "--verify", input=b"days\n2\n").rows
            for name, value in (("mean", 4), ("lower", 4), ("upper", 4), ("variance", variance)):
                self.assertAlmostEqual(float(row[name]), value, 3, name)
            self.assertEqual((row["quantile_0.1"], row["quantile_0.9"]), quantiles)
            self.assert_refused(1, 'there is no column "days"', "predict", "m", "-", input=b"u\n2\n")

    def test_a_target_that_is_no_count_is_an_error_that_names_its_row(self) -> None:
        for family, line, message in (
            ("poisson", "-1,1", '"y" holds "-1", but must be a count'),
            ("negative-binomial", "1.5,1", '"y" holds "1.5", but must be a count'),
            ("poisson", "2,0", '"y" holds "2", but the row\'s exposure is 0'),
            ("poisson", "2,-1", '"days" holds "-1", but a weight, a count or an exposure cannot be negative'),
        ):
            self.write("t.csv", f"y,days\n0,0\n{line}\n1,1\n")
            self.assert_refused(1, f"t.csv:3: column {message}", *FIT, "--family", family, "--exposure", "days")


class Dispersions(CommandTest):
    def test_one_is_learned_unless_the_prior_gives_it(self) -> None:
        # Both families are drawn with 0.5. Its logarithm has a standard error of about 0.1 here.
        draw = random.Random(1)
        for family in WITH_DISPERSION:
            table = "y\n" + "".join(f"{RESPONSES[family](draw, 2)}\n" for _ in range(200))
            for more, low, high in (({}, 0.37, 0.68), ({"dispersion": 3}, 3, 3)):
                prior = self.prior({"mean": 0, "covariance": 100} | more)
                (row,) = self.fit(table, "--family", family, "--prior", prior, "--save", "m").rows
                self.assertTrue(low <= float(row["dispersion"]) <= high, row)
                (later,) = self.succeed("update", "m", "-", "--save-prior", "q.json", input=b"y\n40\n40\n").rows
                self.assertEqual(later["dispersion"] == row["dispersion"], bool(more))
                saved = json.loads((self.folder / "q.json").read_text())
                self.assertEqual(saved["dispersion"], float(later["dispersion"]))

    def test_it_is_forgotten_with_the_rows_that_taught_it(self) -> None:
        draw = random.Random(1)
        calm, wild = (
            "t,y\n" + "".join(f"{time},{size * RESPONSES['student-t'](draw, 0)}\n" for _ in range(100))
            for time, size in ((0, 1), (200, 10))
        )
        options = ("--family", "student-t", "--half-life", "10", "--time", "t")
        expected = float(self.fit(wild, *options).rows[0]["dispersion"])
        for more in ((), ("--replace",)):
            self.fit(calm, *options, "--save", "m")
            (row,) = self.succeed("update", "m", "-", *more, input=wild.encode()).rows
            self.assertAlmostEqual(float(row["dispersion"]), expected, delta=expected / 20)

    def test_a_part_with_one_row_a_key_has_no_say_in_a_merge_and_two_such_are_refused(self) -> None:
        draw = random.Random(1)
        levels = [draw.gauss(2, 1) for _ in range(100)]
        for family in WITH_DISPERSION:
            found = {}
            for name, rows in (("thin", 100), ("other", 100), ("whole", 400)):
                table = "k,y\n" + "".join(
                    f"{i % 100},{RESPONSES[family](draw, levels[i % 100])}\n" for i in range(rows)
                )
                found[name] = self.fit(table, "--by", "k", "--family", family, "--save", name).rows[0]["dispersion"]
            self.assert_refused(1, "neither could learn the dispersion", "merge", "thin", "other", "--save", "m")
            merged = self.succeed("merge", "thin", "whole", "--save", "m").rows[0]["dispersion"]
            self.assertAlmostEqual(float(merged), float(found["whole"]), delta=0.005)

    def test_rows_that_go_do_not_leave_their_dispersion_behind(self) -> None:
        draw = random.Random(1)

        def rows_of(keys: range, size: float = 1) -> str:
            return "".join(f"{key},{size * RESPONSES['student-t'](draw, 0)}\n" for key in keys for _ in range(20))

        table = "k,y\n" + rows_of(range(10), 30) + rows_of(range(10, 30))
        self.assertGreater(
            float(self.fit(table, "--by", "k", "--family", "student-t", "--save", "m").rows[0]["dispersion"]), 1
        )
        wild = "".join(f"{key},0\n" for key in range(10))
        self.assert_refused(1, "those keys have 33% of the rows", "drop", "m", "-", input=f"k,y\n{wild}".encode())
        self.assert_refused(1, "brings too few", "update", "m", "-", "--replace", input=f"k,y\n{wild}".encode())
        replace = ("update", "m", "-", "--replace")
        self.assert_refused(1, "scatter less than", *replace, input=("k,y\n" + rows_of(range(10))).encode())
        for keys in (range(16), range(20, 26)):  # Most of the rows learn it alone, and then fewer bear it out.
            mended = self.succeed(*replace, input=("k,y\n" + rows_of(keys)).encode())
            self.assertAlmostEqual(float(mended.rows[0]["dispersion"]), 0.5, delta=0.1)
        self.assert_refused(1, "scatter less than", *replace, input=("k,y\n" + rows_of(range(6), 0.1)).encode())
        self.assertEqual(len(self.succeed("drop", "m", "-", input=b"k\n0\n").rows), 29)

    def test_a_new_key_has_no_count_where_half_the_keys_never_sell(self) -> None:
        table = "k,y\n" + "".join(f"{key},{key % 2 * (40 + row)}\n" for key in range(30) for row in range(10))
        self.fit(table, "--by", "k", *POISSON, "--save", "m")
        outcome = self.succeed("predict", "m", "-", input=b"k\n0\n1\nnew\n")
        self.assertEqual(outcome.column("status"), ["ok", "ok", "unidentified"])

    def test_ties_that_leave_no_scale_are_refused(self) -> None:
        self.write("t.csv", "y\n" + "5\n" * 45 + "1\n2\n3\n8\n9\n")
        self.assert_refused(1, "four fifths of the rows fit exactly", *FIT, "--family", "student-t")

    def test_without_rows_or_a_prior_that_gives_one_there_are_no_predictions(self) -> None:
        self.fit("y\nNA\n", "--family", "student-t", "--prior", "flat", "--save", "m")
        self.assert_refused(1, "no rows to learn their dispersion from", "predict", "m", "-", input=b"u\n1\n")

    def test_a_prior_file_must_suit_the_family(self) -> None:
        self.write("t.csv", "y\n1\n")
        for family, more, message in (
            ("poisson", {"dispersion": 1}, 'it has "dispersion", but poisson models have none'),
            ("student-t", {"noise_variance": 1}, 'have a "dispersion" instead'),
            ("student-t", {"dispersion": 0}, "dispersion"),
        ):
            prior = self.prior({"mean": 0, "covariance": 1} | more)
            self.assert_refused(1, message, *FIT, "--family", family, "--prior", prior)

    def test_an_outlier_hardly_moves_a_student_t_model(self) -> None:
        lines, options = lines_of("student-t"), (*COLUMNS, "--family", "student-t")
        clean = self.fit(HEADER + "".join(lines), *options).rows[0]
        spoilt = self.fit(HEADER + "".join(lines) + "0,0,1,100\n", *options).rows[0]
        for term in ("intercept", "x"):
            limit = float(clean[f"se_{term}"]) / 2
            self.assertAlmostEqual(float(spoilt[f"coef_{term}"]), float(clean[f"coef_{term}"]), delta=limit)


if __name__ == "__main__":
    main()
