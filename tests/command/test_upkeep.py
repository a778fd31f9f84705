"""update, merge and half-lives."""

import random

from harness import UNIT_PRIOR, CommandTest, main

HEADER = "k,x,w,t,y\n"
COLUMNS = ("--by", "k", "--features", "x", "--weights", "w")
TIMED = ("--half-life", "10", "--time", "t")
POISSON = ("--family", "poisson")


def random_lines() -> list[str]:
    """Later lines bring new keys, and the times are in no order."""
    draw = random.Random(1)
    lines = []
    for line in range(60):
        group, x = draw.randrange(2 + line // 10), draw.uniform(-2, 2)
        y = group + (group % 3) * x + draw.gauss(0, 1 + group % 2)
        lines.append(f"g{group},{x},{draw.uniform(1, 2)},{draw.randrange(20)},{y}\n")
    return lines


class Splits(CommandTest):
    def test_shards_and_updates_give_the_one_pass_result(self) -> None:
        lines = random_lines()
        parts = [HEADER + "".join(part) for part in (lines[:5], [], lines[5:31], lines[31:])]
        # A learned prior is a maximum that is found only so nearly.
        for choice, tolerance in ((("--prior", self.prior(UNIT_PRIOR), *TIMED), 1e-10), ((), 1e-5), (TIMED, 1e-5)):
            with self.subTest(choice):
                whole = self.fit(HEADER + "".join(lines), *COLUMNS, *choice)
                for number, part in enumerate(parts):
                    self.fit(part, *COLUMNS, *choice, "--save", f"m{number}")
                merged = self.succeed("merge", "m0", "m1", "m2", "m3", "--save", "m3", "--verify")
                self.assert_same_results(merged, whole, tolerance)
                self.assertEqual(self.succeed("show", "m3").out, merged.out)
                for part in parts[1:]:
                    updated = self.succeed("update", "m0", "-", "--verify", input=part.encode())
                self.assert_same_results(updated, whole, tolerance)
                self.assertEqual(self.succeed("show", "m0").out, updated.out)

    def test_a_lone_model_merges_with_its_prior_counted_once(self) -> None:
        for name, table in (("a", "y\n2\n"), ("b", "y\n7\n")):
            self.fit(table, "--prior", self.prior(UNIT_PRIOR), "--save", name)
        self.assert_cells(self.succeed("merge", "a", "b", "--save", "c").rows[0], rows="2", coef_intercept=3)

    def test_the_status_is_that_of_a_models_latest_rows(self) -> None:
        self.fit("k,y\na,1e200\nb,1e200\n", "--by", "k", "--prior", self.prior(UNIT_PRIOR), "--save", "m")
        self.assertEqual(self.succeed("update", "m", "-", input=b"k,y\na,1\n").column("status"), ["ok", "invalid_data"])
        self.assertEqual(self.succeed("show", "m").column("status"), ["ok", "invalid_data"])

    def test_merge_names_what_differs(self) -> None:
        table = "k,x,w,t,d,y\na,1,1,0,2020-01-01,1\n"
        prior = ("--prior", self.prior(UNIT_PRIOR))
        other = ("--prior", self.write("q.json", '{"mean": 1, "covariance": 1, "noise_variance": 1}'))
        cases = [
            (
                ("--features", "x,w"),
                ("--features", "w,x"),
                '--features: the first have "x", "w", but the others "w", "x"',
            ),
            (("--by", "k"), (), '--by: the first have "k", but the others none'),
            (("--counts", "w"), ("--weights", "w"), '--weights: the first have none, but the others "w"'),
            (TIMED, ("--half-life", "2", "--time", "t"), "--half-life: the first have 10, but the others 2"),
            ((), ("--common-noise",), "--prior: the first have pooled, but the others pooled with --common-noise"),
            ((), ("--prior", "flat"), "--prior: the first have pooled, but the others flat"),
            (prior, other, "a and b: the models differ in the numbers of their --prior"),
            (
                (),
                ("--family", "logistic", "--prior", "flat"),
                "--family: the first have gaussian, but the others logistic",
            ),
            ((*POISSON, "--exposure", "w"), POISSON, '--exposure: the first have "w", but the others none'),
            ((*POISSON, "--method", "laplace"), POISSON, "--method: the first have laplace"),
        ]
        for first, second, message in cases:
            with self.subTest(message):
                self.fit(table, *first, "--save", "a")
                self.fit(table, *second, "--save", "b")
                self.assert_refused(1, message, "merge", "a", "b", "--save", "c")
        self.assertFalse((self.folder / "c").exists())


class HalfLife(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        table = "k,t,y\na,10,4\na,0,8\nidle,0,6\na,,100\n"
        self.fitted = self.fit(table, "--by", "k", *TIMED, "--prior", self.prior(UNIT_PRIOR), "--save", "m", "--verify")

    def test_every_model_is_as_of_the_latest_row(self) -> None:
        self.assert_cells(self.fitted.rows[0], rows=1.5, coef_intercept=8 / 2.5)
        self.assert_cells(self.fitted.rows[1], rows=0.5, coef_intercept=3 / 1.5)
        self.assertIn("skipped 1 row with a missing cell", self.fitted.err)
        self.assertIn("as of 10\n", self.fitted.err)

    def test_as_of_looks_forward_but_not_back(self) -> None:
        self.assert_cells(self.succeed("show", "m", "--as-of", "20", "--verify").rows[1], rows=0.25, coef_intercept=1.2)
        earlier = self.succeed("show", "m", "--as-of", "0")
        self.assertIn("warning: --as-of is before the latest row, at 10", earlier.err)
        self.assertEqual(earlier.column("rows"), ["1.5", "1"])
        self.assert_refused(2, "is not a number, or a date", "show", "m", "--as-of", "soon")
        self.assert_refused(1, "is not a number, as the models' times are", "show", "m", "--as-of", "2020-01-01")
        self.fit("y\n1\n", "--save", "timeless")
        self.assert_refused(1, "the models have no half-life", "show", "timeless", "--as-of", "20")

    def test_a_prediction_is_as_of_its_own_time_if_it_has_one(self) -> None:
        queries = b"k,t\nidle,0\nidle,20\nidle,\n"
        then, later, never = self.succeed("predict", "m", "-", "--verify", input=queries).rows
        self.assert_cells(then, mean=3)
        self.assert_cells(later, mean=1.2)
        self.assert_cells(never, mean="", status="invalid_data")
        self.assert_cells(self.succeed("predict", "m", "-", input=b"k\nidle\n").rows[0], mean=2)
        self.assert_cells(self.succeed("predict", "m", "-", "--as-of", "20", input=queries).rows[0], mean=1.2)

    def test_the_likeliest_prior_is_that_of_the_rows_at_their_aged_counts(self) -> None:
        lines = random_lines()
        aged = "".join(f"{0.5 ** ((25 - int(line.split(',')[3])) / 10)},{line}" for line in lines)
        expected = self.fit("n," + HEADER + aged, *COLUMNS, "--counts", "n", "--method", "ml")
        got = self.fit(HEADER + "".join(lines), *COLUMNS, *TIMED, "--as-of", "25", "--method", "ml")
        self.assert_same_results(got, expected, 1e-5)
        self.assertNotIn("warning", got.err)

    def test_groups_that_have_gone_quiet_still_teach_the_pooled_prior(self) -> None:
        table = "k,t,y\n" + "".join(f"{k},0,{3 * k + y}\n" for k in range(4) for y in (0, 1))
        for family in ((), POISSON):
            populations = set()
            for time in ("0", "100"):
                fitted = self.fit(table, "--by", "k", *family, *TIMED, "--as-of", time, "--save", time)
                self.assertNotIn("warning", fitted.err)
                populations.add(self.succeed("population", time).out)
            self.assertEqual(len(populations), 1)


if __name__ == "__main__":
    main()
