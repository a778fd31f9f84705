"""Mixed models: their numbers against the textbook's dense formulas, their upkeep, and what they refuse."""

from __future__ import annotations

import math
import random
import re
import resource
from statistics import NormalDist, mean

from harness import BACKEND, CommandTest, Outcome, main

CROSSED = "y ~ x + f + (x | r/s) + (1 | w)"
Row = dict


def simulated(seed: int, stores: int = 12, weeks: int = 5, each: int = 1) -> list[Row]:
    draw = random.Random(seed)
    effects: dict[object, float] = {}
    rows = []
    for w in range(weeks):
        for s in list(range(stores)) * each:
            r, x, f = s % 4, round(draw.uniform(1, 4), 2), draw.choice("ab")
            u = [effects.setdefault(key, draw.gauss(0, 0.5)) for key in enumerate((r, r, s, s, w))]
            y = 3 + u[0] + u[2] + u[4] + (u[1] + u[3] - 1) * x / 2 + (f == "b") + draw.gauss(0, 0.3)
            rows.append({"r": f"r{r}", "s": f"s{s // 4}", "w": w, "x": x, "f": f, "y": round(y, 4)})
    return rows


def solved(matrix: list[list[float]], right: list[float]) -> list[float]:
    rows = [[*row, value] for row, value in zip(matrix, right)]
    for j, pivot in enumerate(rows):
        pivot[:] = [value / pivot[j] for value in pivot]
        for row in rows:
            if row is not pivot:
                factor = row[j]
                row[:] = [own - factor * other for own, other in zip(row, pivot)]
    return [row[-1] for row in rows]


class MixedTest(CommandTest):
    def table(self, rows: list[Row], name: str = "t.csv") -> str:
        return self.write(name, "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)]))

    def fit_mixed(self, rows: list[Row], formula: str, *words: str, save: str = "m") -> Outcome:
        return self.succeed("fit", self.table(rows), "--formula", formula, "--save", save, *words)

    def predict(self, rows: list[Row], *words: str) -> list[dict[str, str]]:
        return self.succeed("predict", "m", self.table(rows, "q.csv"), *words).rows

    def population(self, *words: str) -> dict[str, dict[str, str]]:
        return {row["term"]: row for row in self.succeed("population", "m", *words).rows}

    def assert_near(self, row: dict[str, str], tolerance: float = 1e-6, **expected: float) -> None:
        for name, value in expected.items():
            self.assertAlmostEqual(float(row[name]), value, delta=tolerance * max(abs(value), 1e-3), msg=name)


class Numbers(MixedTest):
    def test_predictions_totals_and_contrasts_are_those_of_kriging(self) -> None:
        rows = simulated(1)
        said = self.fit_mixed(rows, CROSSED, "--common-noise", "--verify").err
        self.assertIn("verified the mixed model", said)
        found = {tuple(row.values())[:3]: row for row in self.succeed("population", "m", "--variation").rows}
        noise = float(found["", "noise", ""]["spread"]) ** 2

        def covariance(one: Row, other: Row) -> float:
            total = float(found["w", "intercept", ""]["spread"]) ** 2 * (one["w"] == other["w"])
            for name in "r", "r:s":
                level, slope = (float(found[name, term, ""]["spread"]) for term in ("intercept", "x"))
                both = level * slope * float(found[name, "intercept", "x"]["correlation"])
                if all(one[key] == other[key] for key in name.split(":")):
                    total += level**2 + both * (one["x"] + other["x"]) + slope**2 * one["x"] * other["x"]
            return total

        def kriged(*weighted: tuple[float, Row]) -> tuple[float, float]:
            design = [[1, row["x"], row["f"] == "b"] for row in rows]
            matrix = [[covariance(a, b) + noise * (a is b) for b in rows] + x for a, x in zip(rows, design)]
            matrix += [[*column, 0, 0, 0] for column in zip(*design)]
            right = [sum(c * covariance(query, row) for c, query in weighted) for row in rows]
            right += map(sum, zip(*([c, c * query["x"], c * (query["f"] == "b")] for c, query in weighted)))
            weights = solved(matrix, right)
            prior = sum(c * d * covariance(a, b) for c, a in weighted for d, b in weighted)
            estimate = sum(weight * row["y"] for weight, row in zip(weights, rows))
            return estimate, prior - sum(weight * value for weight, value in zip(weights, right))

        changes = {}, {"s": "new"}, {"s": "new", "w": 9, "x": 7}, {"r": "new", "w": 9}, {"r": "r1", "w": 9, "f": "b"}
        queries = [{**rows[0], **change, "all": 1} for change in changes]
        for query, line in zip(queries, self.predict(queries)):
            estimate, variance = kriged((1, query))
            self.assert_near(line, mean=estimate, epistemic_variance=variance, aleatoric_variance=noise)
            self.assertEqual(line["status"], "ok" if query is queries[0] else "new_key")
        for words in (), ("--total-by", "all"):
            told = self.succeed("predict", "m", self.table(queries[:3], "q.csv"), *words).err
            self.assertEqual(re.findall(r'has (\d) rows? with a new "(.*)"', told), [("2", "r:s"), ("1", "w")])
        (total,) = self.predict(queries, "--total-by", "all")
        estimate, variance = kriged(*((1, query) for query in queries))
        self.assert_near(total, rows=5, mean=estimate, variance=variance + 5 * noise)

        line = self.succeed("show", "m", "--contrast", "2 * x - f[b] / 2", "--level", "0.9").rows[0]
        at = [{**rows[0], "x": x, "f": f} for x, f in ((2, "a"), (0, "a"), (0, "b"))]
        estimate, variance = kriged(*zip((1, -0.5, -0.5), at))
        self.assert_near(line, mean=estimate, standard_error=variance**0.5)
        self.assertAlmostEqual(float(line["probability_positive"]), NormalDist().cdf(estimate / variance**0.5), 2)
        self.assertEqual(self.succeed("show", "m", "--grouping", "r").column("rows"), ["15"] * 4)

    def test_a_transformed_target_comes_back_on_its_own_scale(self) -> None:
        rows = [{**row, "y": row["y"] + 6} for row in simulated(2)]
        queries = [{**row, "w": 9 + place} for place, row in enumerate(rows[:2])]
        self.fit_mixed(rows, CROSSED)
        plain = self.predict(queries)[0]
        m, v, lower = (float(plain[name]) for name in ("mean", "variance", "lower"))
        for name, back, expected in (
            ("log", math.exp, math.exp(m + v / 2)),
            ("log1p", math.expm1, math.expm1(m + v / 2)),
            ("sqrt", lambda y: y * y, m * m + v),
        ):
            self.fit_mixed([{**row, "y": back(row["y"])} for row in rows], CROSSED.replace("y", f"{name}(y)"))
            self.assert_near(self.predict(queries)[0], 1e-4, mean=expected, lower=back(lower))
            self.assert_near(self.predict(queries, "--total-by", "w")[0], 1e-2, mean=expected, lower=back(lower))

    def test_weights_counts_offsets_and_units_mean_what_they_say(self) -> None:
        rows = [{**row, "n": 1 + place % 3, "four": 4} for place, row in enumerate(simulated(3, each=9))]
        formula = "y ~ x + (x | r:s)"
        expected = self.fit_mixed([row for row in rows for _ in range(row["n"])], formula)
        self.assert_same_results(self.fit_mixed(rows, formula, "--counts", "n"), expected, 1e-5)
        slope = {name: float(self.population()["x"][name]) for name in ("mean", "standard_error", "spread")}
        moved = [{**row, "x": 1e9 + 1e3 * row["x"], "y": 1e6 + row["y"] + row["w"]} for row in rows]
        self.fit_mixed(moved, formula + " + offset(w)", "--counts", "n", "--weights", "four")
        self.assert_near(self.population()["x"], 1e-4, **{name: value / 1e3 for name, value in slope.items()})

    def test_each_family_finds_its_slope_and_keeps_the_total(self) -> None:
        draw = random.Random(4)
        rows = simulated(4, 40, 10)
        for row in rows:
            eta = random.Random(row["r"] + row["s"]).gauss(0, 0.5) + 1 - 0.7 * row["x"]
            rates = math.exp(eta), math.exp(eta) * draw.gammavariate(2, 0.5)
            counts = [sum(draw.random() < rate / 100 for _ in range(400)) for rate in rates]
            ones = sum(draw.random() < 1 / (1 + math.exp(-eta)) for _ in range(4))
            row.update(
                n=4, p=counts[0], nb=counts[1], ones=ones, t=eta + draw.gauss(0, 0.2) + 30 * (draw.random() < 0.02)
            )
        for target, *words in (
            ("p", "poisson", "--exposure", "n"),
            ("nb", "negative-binomial", "--exposure", "n"),
            ("ones", "logistic", "--trials", "n"),
            ("t", "student-t"),
        ):
            first = self.fit_mixed(rows, f"{target} ~ x + (1 | r:s) + (1 | w)", "--verify", "--family", *words)
            self.assertEqual((first.rows[0]["status"], self.succeed("show", "m").out), ("ok", first.out))
            slope = self.population()["x"]
            self.assertLess(abs(float(slope["mean"]) + 0.7), min(3 * float(slope["standard_error"]), 0.2), target)
            (total,) = self.predict(rows, "--total-by", "n")
            if target != "t":
                observed = sum(row[target] for row in rows)
                self.assert_near(total, 0.03 if target == "nb" else 1e-3, mean=observed)
                self.assertTrue(
                    0.8 * observed < float(total["lower"]) < observed < float(total["upper"]) < 1.2 * observed
                )
            if target == "nb":
                self.assert_near(first.rows[0], 0.4, dispersion=0.5)

    def test_each_level_of_the_main_grouping_has_its_own_noise(self) -> None:
        draw = random.Random(13)
        rows = [{"w": w, "k": k, "x": draw.gauss(0, 1)} for k in range(20) for w in range(200)]
        rows = [{**row, "y": row["k"] % 3 + draw.gauss(0, 1 + 2 * (row["k"] % 2))} for row in rows]
        for line in self.fit_mixed(rows, "y ~ (1 | w) + (x | k)").rows:
            self.assert_near(line, 0.2, noise_sd=1 + 2 * (int(line["k"]) % 2))
        quiet, noisy = self.predict([rows[0], rows[200]])
        self.assertAlmostEqual(float(noisy["variance"]) / float(quiet["variance"]), 9, delta=3)

    def test_the_main_grouping_does_not_depend_on_the_order_of_the_formula(self) -> None:
        for weeks, name in (5, "w"), (4, "r"), (3, "r"):
            rows = simulated(17, weeks=weeks)
            first = self.fit_mixed(rows, "y ~ x + (1 | r) + (1 | w)")
            self.assertEqual(next(iter(first.rows[0])), name)
            self.assert_same_results(self.fit_mixed(rows, "y ~ x + (1 | w) + (1 | r)"), first, 1e-4)

    def test_under_log1p_results_are_negative_only_if_a_row_has_been(self) -> None:
        rows = [{"k": k % 3, "x": k % 5, "y": max(9 - 4 * (k % 5) + k % 2, 0)} for k in range(300)]
        queries = [{"k": 0, "x": x} for x in (4, 9)]
        self.fit_mixed(rows, "log1p(y) ~ x + (1 | k)")
        for words in (), ("--total-by", "x"):
            near, far = self.predict(queries, "--quantile", "0.1", *words)
            self.assert_near(near, lower=0, quantile=0)
            self.assertGreater(float(near["upper"]), 0)
            self.assert_near(far, mean=0, lower=0)
            self.assertTrue(0 <= float(far["upper"]) < 0.1)
        self.succeed("update", "m", self.table([{**rows[4], "y": -0.1}]))
        self.assertTrue(-1 < float(self.predict(queries)[1]["mean"]) < -0.9)

    def test_a_category_that_weighs_nothing_is_no_baseline(self) -> None:
        rows = [{**row, "n": int(row["s"] != "s0")} for row in simulated(18)]
        formula = "y ~ s + (1 | w)"
        expected = self.fit_mixed([row for row in rows if row["n"]], formula)
        for option in "--weights", "--counts":
            self.assert_same_results(self.fit_mixed(rows, formula, option, "n"), expected, 1e-6)
            self.assertEqual(list(self.population()), ["intercept", "s[s2]"])

    def test_own_noise_keeps_the_total_of_skewed_rows(self) -> None:
        draw = random.Random(14)
        rows = [{"k": k, "y": draw.expovariate(1 / (1 + k % 7) ** 2), "all": 1} for k in range(100) for _ in range(4)]
        self.fit_mixed(rows, "y ~ (1 | k)")
        self.assert_near(self.predict(rows, "--total-by", "all")[0], mean=sum(row["y"] for row in rows))

    def test_with_rare_events_the_intercepts_error_has_the_doubt_in_the_spread(self) -> None:
        draw = random.Random(15)
        logits = [draw.gauss(-4, 1.5) for _ in range(1000)]
        rows = [{"k": k, "y": draw.random() < 1 / (1 + math.exp(-logits[k]))} for k in range(1000) for _ in range(5)]
        self.fit_mixed(rows, "y ~ (1 | k)", "--family", "logistic")
        self.assertGreater(float(self.population()["intercept"]["standard_error"]), 0.15)
        single = "fit", self.table(rows[::5]), "--formula", "y ~ (1 | k)", "--family", "logistic"
        self.assert_refused(1, "has one trial", *single)

    def test_a_total_of_one_count_is_that_count_and_far_queries_stay_sound(self) -> None:
        draw = random.Random(16)
        rows = [{"k": k % 9, "x": draw.random()} for k in range(400)]
        rows = [{**row, "y": round(draw.expovariate(0.05) * (1 + 3 * row["x"]))} for row in rows]
        self.fit_mixed(rows, "y ~ x + (1 | k)", "--family", "negative-binomial")
        near, far = self.predict([rows[0], {**rows[0], "x": 1e4}], "--quantile", "0.95")
        (total,) = self.predict(rows[:1], "--total-by", "k", "--level", "0.9")
        self.assert_near(total, 0.03, upper=float(near["quantile"]))
        self.assertEqual((far["mean"], far["status"]), ("", "unidentified"))
        self.fit_mixed(rows, "sqrt(y) ~ x + (1 | k)")
        self.assert_near(self.predict([{**rows[0], "x": -30}])[0], mean=0, upper=0)

    def test_an_item_that_never_sold_does_not_decide_a_common_term(self) -> None:
        draw = random.Random(5)
        rows = [{"k": k, "x": draw.gauss(0, 1)} for k in range(40) for _ in range(20)]
        rows = [{**row, "y": (row["k"] > 0) * (5 + row["x"] + draw.gauss(0, 1))} for row in rows]
        self.succeed("fit", self.table(rows), "--target", "y", "--by", "k", "--common", "x", "--save", "m")
        self.assert_near(self.population()["x"], 0.15, mean=1)

    def test_what_the_rows_never_varied_is_unidentified(self) -> None:
        rows = [{**row, "twice": 2 * row["x"], "never": 0} for row in simulated(6)]
        self.fit_mixed(rows, "y ~ x + f + (1 | r)")
        expected = self.population()["x"]
        self.assertIn('learned of "twice", "never"', self.fit_mixed(rows, "y ~ x + twice + f + never + (1 | r)").err)
        self.assert_near(self.population()["x"], mean=float(expected["mean"]))
        self.assertEqual(self.population()["twice"]["standard_error"], "inf")
        changes = {}, {"twice": 0}, {"never": 1}, {"f": "c"}, {"x": "NA"}, {"r": ""}
        lines = self.predict([{**rows[0], **change} for change in changes])
        self.assertEqual([line["status"] for line in lines], ["ok"] + ["unidentified"] * 2 + ["invalid_data"] * 3)
        (total,) = self.predict([rows[0], {**rows[0], "x": "NA"}], "--total-by", "w")
        self.assertEqual((total["mean"], total["status"]), ("", "invalid_data"))


class Upkeep(MixedTest):
    def test_updates_and_merges_equal_one_fit_even_with_new_categories(self) -> None:
        rows = [{**row, "count": round(math.exp(row["y"] / 3))} for row in simulated(7, each=8)]
        late, early = ([row for row in rows if (row["w"] > 1) == is_late] for is_late in (True, False))
        for formula, *words in (
            ("y ~ x + factor(w) + (x | r/s)",),
            ("count ~ x + (1 | r) + (1 | w)", "--family", "poisson"),
        ):
            whole = self.fit_mixed(late + early, formula, *words)
            self.fit_mixed(late, formula, *words)
            self.fit_mixed(early, formula, *words, save="early")
            self.assert_same_results(self.succeed("merge", "m", "early", "--save", "both"), whole, 1e-6)
            self.assert_same_results(self.succeed("update", "m", "t.csv"), whole, 1e-6)
            self.assert_refused(1, "these very rows", "update", "m", "t.csv")
            self.assert_refused(1, "count twice", "merge", "m", "early", "--save", "both")
        self.fit_mixed(rows, CROSSED, save="other")
        self.assert_refused(1, "differ in their --formula", "merge", "m", "other", "--save", "both")

    def test_a_file_is_kept_from_harm_and_damage_is_found(self) -> None:
        rows = simulated(8)
        self.fit_mixed(rows, CROSSED)
        saved = (self.folder / "m").read_bytes()
        self.assert_refused(1, "is a model file", "fit", "t.csv", "--target", "y", "--output", "m")
        self.assert_refused(1, "holds a mixed model", "fit", "t.csv", "--target", "y", "--save", "m")
        self.assert_refused(1, "no usable rows", "fit", self.write("e.csv", "y\n"), "--formula", "y ~ 1", "--save", "m")
        words = self.table([{**row, "x": row["f"]} for row in rows], "words.csv")
        self.assert_refused(1, '"x" has held plain numbers, but now holds categories', "update", "m", words)
        self.assert_refused(1, "no key can be dropped", "drop", "m", "t.csv")
        self.assert_refused(2, "takes no --replace", "update", "m", "t.csv", "--replace")
        self.assertEqual((self.folder / "m").read_bytes(), saved)
        self.assert_refused(1, "checksum does not match", "show", self.write("bad", saved[:-1] + b"?"))
        self.assert_refused(1, "is damaged", "show", self.write("bad", saved[:-1]))


class Formulas(MixedTest):
    def test_terms_are_coded_and_named_as_in_r(self) -> None:
        rows = [{**row, "unit price": row["x"] ** 3} for row in simulated(9)]
        for formula, terms in {
            "x * f": "intercept, x, f[b], x:f[b]",
            "f:x + 0": "f[a]:x, f[b]:x",
            "f / x - 1": "f[a], f[b], f[a]:x, f[b]:x",
            "(x + f) * s - x:s - s:f + (0 + w | r)": "intercept, x, f[b], s[s1], s[s2], w",
            "`unit price` + I(-x^2/(w+1)) + log1p(w)": "intercept, unit price, I(-x^2/(w + 1)), log1p(w)",
            "(x + f + w)^2": "intercept, x, f[b], w, x:f[b], x:w, f[b]:w",
            "(x + f + w)^9": "intercept, x, f[b], w, x:f[b], x:w, f[b]:w, x:f[b]:w",
            "f:s": "intercept, " + ", ".join(f"f[{f}]:s[s{s}]" for s in range(3) for f in "ab"),
            "factor(w) + x:w": "intercept, " + "".join(f"factor(w)[{w}], " for w in range(1, 5)) + "x:w",
        }.items():
            self.fit_mixed(rows, f"y ~ {formula}")
            self.assertEqual(", ".join(self.population()), terms)
        self.fit_mixed(rows, "y ~ x + (x || r)")
        self.assertEqual(self.succeed("population", "m", "--variation").column("correlation"), [""] * 3)
        short = self.succeed("fit", "t.csv", "--target", "y", "--features", "x", "--by", "r,s", "--common", "f")
        self.assertEqual(short.out, self.fit_mixed(rows, "y ~ x + f + (x | r:s)").out)

    def test_truth_values_with_no_baseline_must_be_said_to_be_one_term_or_two(self) -> None:
        rows = [{**row, "b": str(row["f"] == "b").upper()} for row in simulated(19)]
        for formula in "0 + b", "x:b", "b + (0 + b | r)":
            self.assert_refused(1, "write factor(b)", "fit", self.table(rows), "--formula", f"y ~ {formula}")
        for formula, count in {"0 + factor(b)": 2, "0 + I(1 * b)": 1, "x * b + (b | r)": 4, "0 + s + b": 4}.items():
            self.fit_mixed(rows, f"y ~ {formula}")
            self.assertEqual(len(self.population()), count)

    def test_a_contrast_takes_names_with_or_without_backquotes(self) -> None:
        rows = [{**row, "unit price": row["x"], "a`f": row["f"], "unit": row["w"]} for row in simulated(20)]
        self.fit_mixed(rows, r"y ~ unit + `unit price` * `a\`f` + log(`unit price`)")
        plain = self.population()
        for text, term in {
            "unit price": "unit price",
            "`unit price`": "unit price",
            r"`unit price`:`a\`f`[b]": "unit price:a`f[b]",
            "log(`unit price`)": "log(`unit price`)",
        }.items():
            (line,) = self.population("--contrast", f"2 * {text} - `unit`").values()
            self.assert_near(line, mean=2 * float(plain[term]["mean"]) - float(plain["unit"]["mean"]))
        self.assert_refused(2, "at character 1", "population", "m", "--contrast", "`unit price")

    def test_a_mistake_is_pointed_at(self) -> None:
        for formula, message in {
            "y ~ x + * f": 'character 9: a name, a number or a bracket is needed: "y ~ x + " <here> "* f"',
            "y ~ (1 | r": "character 5: this bracket is never closed",
            "y ~ unit price": "character 10: an operator",
            "y ~ x | r": "in brackets of its own",
            "y ~ x^2": "put a power in I()",
            "y ~ (x + w)^0.5": "character 13: a whole number is needed",
            "y ~ poly(x)": "character 5: the functions are",
            "exp(y) ~ x": "the target must be a column",
            "y ~ log(y)": "cannot explain itself",
            "y ~ (1 | r) + (x | r)": 'a term varies by "r" already',
            "y ~ " + "(" * 5000 + "x": "nested more than 32 deep",
            "y ~ " + "*".join("abcdefghijklm"): "more than 1024 terms",
        }.items():
            self.assert_refused(2, message, "fit", "none.csv", "--formula", formula)

    def test_what_cannot_be_done_is_refused_by_name(self) -> None:
        fit = "fit", self.table(simulated(10)), "--formula"
        self.assert_refused(2, "takes no --prior", *fit, "y ~ x", "--prior", "flat")
        self.assert_refused(2, "takes no --half-life", *fit, "y ~ x", "--half-life", "3", "--time", "w")
        self.assert_refused(2, "have no laplace", *fit, "w ~ x", "--family", "poisson", "--method", "laplace")
        self.assert_refused(2, "takes the place of", *fit, "y ~ x", "--by", "r")
        self.assert_refused(1, 'in row 1 after the header, "log(w)" is not finite; log1p', *fit, "log(w) ~ x")
        self.assert_refused(1, "as many effects as there are rows", *fit, "y ~ (1 | r:s:w)", "--method", "reml")
        self.succeed("fit", "t.csv", "--target", "y", "--by", "r", "--save", "plain")
        self.assert_refused(2, "--total-by needs a mixed model", "predict", "plain", "t.csv", "--total-by", "w")
        self.succeed(*fit, "y ~ x", "--save", "m")
        self.assert_refused(2, "--contrast, at character 5", "population", "m", "--contrast", "x + z")


if BACKEND == "cpu":

    class Sizes(MixedTest):
        def test_nesting_stays_sparse_and_crossing_that_cannot_fit_is_refused(self) -> None:
            draw = random.Random(11)
            rows = [{"a": row // 4, "b": row // 2, "y": draw.gauss(0, 1)} for row in range(100_000)]
            crossed = [
                {"a": draw.randrange(20_000), "b": draw.randrange(19_000), "y": row % 7} for row in range(200_000)
            ]
            words = "--formula", "y ~ (1 | a) + (1 | b)", "--method", "ml", "--backend", "cpu", "--threads", "1"
            limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))}
            self.assertEqual(self.run_command("fit", self.table(rows), *words, **limit).status, 0)
            self.assert_refused(1, 'levels of "b" are crossed with others', "fit", self.table(crossed), *words, **limit)

        def test_a_wide_dense_part_agrees_with_the_reference(self) -> None:
            draw = random.Random(12)
            rows = [{"a": draw.randrange(300), "b": draw.randrange(230), "x": draw.gauss(0, 1)} for _ in range(2500)]
            rows = [{**row, "y": row["a"] % 3 + row["b"] % 2 + draw.gauss(0, 1)} for row in rows]
            self.assertIn("verified the mixed", self.fit_mixed(rows, "y ~ x + (x | a) + (1 | b)", "--verify").err)

        def test_a_weeks_total_is_covered_despite_a_common_shock(self) -> None:
            inside = []
            for seed in range(25):
                rows = [{**row, "y": math.exp(row["y"] / 2)} for row in simulated(seed, 30, 60)]
                self.fit_mixed(rows[:900], CROSSED.replace("y", "log(y)"))
                for line in self.predict(rows[900:], "--total-by", "w", "--level", "0.9"):
                    total = sum(row["y"] for row in rows if row["w"] == int(line["w"]))
                    inside.append(float(line["lower"]) < total < float(line["upper"]))
            self.assertTrue(0.87 <= mean(inside) <= 0.93, mean(inside))


if __name__ == "__main__":
    main()
