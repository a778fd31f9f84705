"""The subcommands path and backtest, and the choice of a half-life."""

import csv
import math
import statistics
from random import Random

from draws import RESPONSES
from harness import CommandTest, Outcome, main

MODEL = ("--target", "y", "--features", "x", "--by", "k")


def panel(keys, times, respond=lambda draw, mean: draw.gauss(mean, 1), drift=0.0, seed=0):
    draw, lines = Random(seed), ["k,t,x,y"]
    levels = [draw.gauss(0.5, 1) for _ in range(keys)]
    for time in range(times):
        for key in range(keys):
            levels[key] += draw.gauss(0, drift)
            x = round(draw.gauss(0, 1), 3)
            lines.append(f"k{key},{time},{x},{respond(draw, levels[key] + 0.5 * x)}")
    return "\n".join(lines) + "\n"


class HistoryTest(CommandTest):
    def path(self, table, *words) -> Outcome:
        return self.succeed("path", self.write("t.csv", table), *words)

    def backtest(self, table, *words):
        """The predictions, and the scores by their band and method."""
        found = self.succeed("backtest", self.write("t.csv", table), "--time", "t", "--scores", "s.csv", *words)
        with (self.folder / "s.csv").open() as scores:
            return found, {(row["earlier_rows"], row["method"]): row for row in csv.DictReader(scores)}


class Path(HistoryTest):
    def test_the_slopes_of_two_rows(self):
        prior = self.prior({"mean": 0, "covariance": 1e14, "noise_variance": 1})
        words = ("--target", "y", "--features", "x", "--no-intercept", "--prior", prior, "--window-rows", "2")
        for row, slope in zip(self.path("x,y\n1,1\n2,3\n1,2\n3,3\n", *words).rows, (1, 1.4, 1.6, 1.1), strict=True):
            self.assert_cells(row, coef_x=slope, status="ok")

    def test_the_lines_keep_the_order_of_the_table_and_end_as_a_fit(self):
        table = "k,t,x,y,note\nb,3,2,5,=A1\na,2,1,3,two\nb,1,0,1,\nb,2,1,2,x\na,1,0,1,y\nb,4,3,6,z\n"
        words = (*MODEL, "--prior", "flat", "--level", "0.9")
        path, fit = self.path(table, *words, "--time", "t", "--keep", "note"), self.fit(table, *words[2:])
        self.assertEqual(list(path.rows[0]), ["k", "note", *list(fit.rows[0])[1:]])
        self.assertEqual(path.column("note"), ["'=A1", "two", "", "x", "y", "z"])
        self.assertEqual(path.column("rows"), ["3", "2", "1", "2", "1", "4"])
        self.assertEqual(path.column("status"), ["ok", *["unidentified"] * 4, "ok"])
        self.assert_cells(path.rows[5], coef_x=1.8, upper_x=float(fit.rows[0]["upper_x"]))

    def test_a_skipped_row_keeps_its_line_but_takes_no_place(self):
        table = "k,t,y\na,1,2\na,2,4\na,3,NA\n,4,9\na,,9\na,5,8\n\nSource: made up\n"
        path = self.path(table, "--target", "y", "--by", "k", "--time", "t", "--prior", "flat", "--window-rows", "2")
        self.assertEqual(path.column("status"), ["unidentified", "ok", "ok", "invalid_data", "invalid_data", "ok"])
        for line, mean in (1, 3), (2, 3), (5, 6):
            self.assert_cells(path.rows[line], coef_intercept=mean)

    def test_a_window_of_time_leaves_out_a_row_of_exactly_its_age(self):
        hours = [f"2024-03-{1 + hour // 24:02}T{hour % 24:02}:00:00Z,{hour % 7}" for hour in range(300)]
        words = ("--target", "y", "--time", "t", "--prior", "flat", "--window", "5h")
        self.assertEqual(self.path("\n".join(["t,y", *hours]), *words).column("rows")[4:], ["5"] * 296)

    def test_a_row_that_overflows_marks_just_the_windows_that_hold_it(self):
        table = "y\n" + "\n".join("1e200" if row == 5 else str(row) for row in range(16))
        statuses = self.path(table, "--target", "y", "--window-rows", "8").column("status")
        self.assertEqual(statuses[1:], ["ok"] * 4 + ["invalid_data"] * 8 + ["ok"] * 3)

    def test_many_keys_give_the_same_on_any_number_of_threads(self):
        table, words = panel(300, 120), (*MODEL, "--window-rows", "50", "--prior", "flat")
        one, three = (self.path(table, *words, "--threads", threads).out for threads in "13")
        self.assertEqual(one.count("\n"), 36_001)
        self.assertTrue(one == three)

    def test_bad_options_are_named(self):
        start = ("path", self.write("t.csv", panel(2, 3)), *MODEL)
        for words, message in (
            (("--window", "9"), "--window needs --time"),
            (("--time", "t", "--window", "9 months"), '--window: "9 months" is not a positive number'),
            (("--window-rows", "0"), "--window-rows is 0"),
            (("--family", "poisson"), "only for linear models"),
            (("--half-life", "auto"), "needs --time"),
        ):
            self.assert_refused(2, message, *start, *words)
        prior = self.prior({"mean": 0, "covariance": 1, "noise_variance": 1, "terms": ["x", "intercept"]})
        self.assert_refused(1, "is for other terms", *start, "--prior", prior)


class Backtest(HistoryTest):
    def test_the_scores_are_those_of_the_printed_predictions(self):
        found, scores = self.backtest(panel(12, 15), *MODEL, "--level", "0.8", "--quantile", "0.3")
        rows = [
            {
                name: float(row[name])
                for name in ("actual", "mean", "lower", "upper", "quantile", "log_density", "earlier_rows")
            }
            for row in found.rows
            if row["mean"]
        ]
        for band, own in ("all", rows), ("3 to 9", [row for row in rows if 3 <= row["earlier_rows"] <= 9]):
            misses = [row["actual"] - row["mean"] for row in own]
            beyond = [row["actual"] - row["quantile"] for row in own]
            self.assert_cells(
                scores[band, "model"],
                rows=len(own),
                rmse=math.sqrt(statistics.fmean(miss**2 for miss in misses)),
                mae=statistics.fmean(map(abs, misses)),
                log_score=statistics.fmean(row["log_density"] for row in own),
                pinball=statistics.fmean(max(0.3 * gap, -0.7 * gap) for gap in beyond),
                coverage=statistics.fmean(row["lower"] <= row["actual"] <= row["upper"] for row in own),
            )
        self.assertRegex(found.err, r"\nall +each_alone +168 +48 ")

    def test_the_baselines_are_flat_backtests_without_keys_and_with_them(self):
        table = panel(12, 15)
        scores = self.backtest(table, *MODEL)[1]
        alone = self.backtest(table, *MODEL, "--prior", "flat")[1]
        self.assert_cells(scores["10 to 29", "each_alone"], rmse=float(alone["10 to 29", "model"]["rmse"]))
        together = self.backtest(table, *MODEL[:4])[1]
        self.assert_cells(scores["all", "one_for_all"], log_score=float(together["all", "model"]["log_score"]))

    def test_a_horizon_holds_back_the_latest_times(self):
        table, words = "t,y\n1,1\n2,2\n2,6\n3,7\n4,0\n", ("--target", "y", "--prior", "flat")
        for horizon, rows in ("0", "01134"), ("1", "01134"), ("2", "00013"):
            self.assertEqual(
                "".join(self.backtest(table, *words, "--horizon", horizon)[0].column("earlier_rows")), rows
            )

    def test_a_row_is_forecast_without_its_outcome_but_not_without_its_category(self):
        table = "t,c,y\n1,a,1\n1,a,3\n1,b,6\n2,b,\n2,,5\n2,new,\n"
        found = self.backtest(table, "--target", "y", "--features", "c", "--prior", "flat")[0]
        self.assertEqual(found.column("status")[3:], ["ok", "invalid_data", "invalid_data"])
        self.assert_cells(found.rows[3], mean=6, actual="", log_density="")

    def test_every_family_is_calibrated_beats_its_baselines_and_does_not_leak(self):
        for family, respond in {"gaussian": lambda draw, mean: draw.gauss(mean, 1), **RESPONSES}.items():
            with self.subTest(family):
                table, words = panel(100, 14, respond), (*MODEL, "--family", family, "--level", "0.8")
                found, scores = self.backtest(table, *words)
                ours, *baselines = (scores["all", method] for method in ("model", "one_for_all", "each_alone"))
                self.assertEqual(ours["rows"], "1300")
                self.assertGreater(float(ours["log_score"]), max(float(other["log_score"]) for other in baselines))
                if family != "logistic":
                    self.assertAlmostEqual(float(ours["coverage"]), 0.8, delta=0.035)
                shorter = self.backtest("".join(table.splitlines(keepends=True)[:351]), *words)[0]
                self.assertEqual(shorter.rows, found.rows[:350])

    def test_a_category_that_comes_later_changes_no_earlier_forecast(self):
        head, *rows = panel(5, 12).splitlines()
        table = "\n".join([f"{head},c", *(f"{row},{'mz'[place % 2]}" for place, row in enumerate(rows)), ""])
        for prior in "flat", "pooled":
            words = ("--target", "y", "--features", "x,c", "--by", "k", "--prior", prior)
            before = self.backtest(table, *words)[0]
            after = self.backtest(table + "k0,12,0,1,a\nk0,13,0,2,a\n", *words)[0]
            self.assertEqual(after.rows[:60], before.rows)
            self.assertEqual(after.column("status")[59:], ["ok", "invalid_data", "ok"])
            self.assertIn("1 row had a category that had not yet occurred", after.err)
            self.assertNotIn("category", before.err)

    def test_an_exact_fit_has_no_density_to_score(self):
        found, scores = self.backtest("t,y\n" + "".join(f"{t},{y}\n" for t, y in enumerate("5555671")), "--target", "y")
        self.assertEqual(found.column("log_density")[:5], [""] * 5)
        mean = statistics.fmean(map(float, found.column("log_density")[5:]))
        self.assert_cells(scores["all", "model"], rows=5, log_score=mean)

    def test_the_prior_keeps_up_with_models_that_forget(self):
        draw, level, lines = Random(1), 0, ["k,t,y"]
        for time in range(64):
            level += draw.gauss(0, 0.5)
            lines += [f"k{key},{time},{level + draw.gauss(0, 1)}" for key in draw.sample(range(30), 8)]
        words = ("--by", "k", "--half-life", "2")
        found = self.backtest("\n".join(lines), "--target", "y", *words)[0]
        for time in 60, 61, 62, 63:
            past, now = lines[: 1 + 8 * time], slice(8 * time, 8 * time + 8)
            self.fit("\n".join(past), *words, "--time", "t", "--save", f"m{time}")
            live = self.succeed("predict", f"m{time}", self.write("q.csv", "\n".join([lines[0], *lines[1:][now]])))
            for row, right in zip(found.rows[now], live.rows, strict=True):
                self.assertAlmostEqual(float(row["mean"]), float(right["mean"]), delta=0.03)

    def test_rows_without_a_mode_are_not_lost(self):
        outcomes = [0] * 21 + [1, 0, 0, 1] + [0] * 15
        table = "t,y\n" + "".join(f"{time},{y}\n" for time, y in enumerate(outcomes))
        words = ("--target", "y", "--family", "logistic", "--prior", "flat")
        found = self.backtest(table, *words)[0]
        self.assertEqual(found.column("status"), ["unidentified"] * 22 + ["ok"] * 18)
        self.assertAlmostEqual(float(found.rows[-1]["mean"]), 2 / 39, delta=0.002)


class AutomaticHalfLife(HistoryTest):
    def test_it_is_the_best_of_the_backtests_and_is_saved(self):
        table = panel(20, 70, drift=0.25)
        found = self.backtest(table, *MODEL, "--half-life", "auto", "--save", "m")[0]
        scores = {
            half_life: float(self.backtest(table, *MODEL, "--half-life", half_life)[1]["all", "model"]["log_score"])
            for half_life in ("none", "32", "16", "8", "4", "2", "1")
        }
        best = max(scores, key=scores.get)
        self.assertIn(best, ("8", "4", "2"))
        self.assertIn(f"half-life {best}:", found.err)
        given = self.fit(table, *MODEL[2:], "--time", "t", "--half-life", best)
        self.assert_same_results(self.succeed("show", "m"), given)
        self.assert_same_results(self.fit(table, *MODEL[2:], "--time", "t", "--half-life", "auto"), given)

    def test_it_is_none_where_nothing_moves(self):
        for seed in range(3):
            table = panel(20, 40, seed=seed)
            found = self.fit(table, *MODEL[2:], "--time", "t", "--half-life", "auto", "--save", f"m{seed}")
            self.assertIn("half-life none", found.err)
            self.assert_same_results(self.succeed("show", f"m{seed}"), self.fit(table, *MODEL[2:]))

    def test_one_wild_row_does_not_choose_for_all_keys(self):
        table = panel(20, 60) + "k3,10,0,1000\n"
        self.assertIn("half-life none", self.fit(table, *MODEL[2:], "--time", "t", "--half-life", "auto").err)

    def test_a_pipe_is_refused(self):
        words = ("fit", "-", *MODEL, "--time", "t", "--half-life", "auto")
        self.assert_refused(2, "must be a file", *words, input=panel(2, 3).encode())


if __name__ == "__main__":
    main()
