"""Tables that span many blocks of text, chunks of rows and pieces of output."""

import itertools
import math
import random

from harness import UNIT_PRIOR, CommandTest, main

MIB = 1 << 20


class Streaming(CommandTest):
    def test_every_row_reaches_its_model_and_every_prediction_its_row(self) -> None:
        models, repeats = 70_001, 3
        table = "k,y\n" + "".join(f"m{i},{4 * i}\n" for i in range(models)) * repeats
        options = ("--by", "k", "--prior", self.prior(UNIT_PRIOR), "--save", "m")
        fitted = self.fit(table, *options)
        means = [(f"m{i}", 3 * i) for i in range(models)]
        self.assertTrue([(row["k"], round(float(row["coef_intercept"]), 6)) for row in fitted.rows] == means)
        self.assertTrue(self.fit(table, *options, "--threads", "1").out == fitted.out)
        predicted = self.succeed("predict", "m", "t.csv").rows
        self.assertTrue([(row["k"], round(float(row["mean"]), 6)) for row in predicted] == means * repeats)

    def test_a_block_may_end_anywhere_in_a_record(self) -> None:
        # Blocks are a power of two long, so with each shift of the start they end at another byte of the record.
        record, count = '"é\r\n""",2\r\n', 30_000
        for flags in ((), ("--encoding", "UTF-8")):
            for shift in range(len(record.encode())):
                table = "k,y" + " " * shift + "\r\n" + record * count + "b,bad\r\n"
                message = f't.csv:{2 * count + 2}: column "y" holds "bad"'
                self.assert_refused(1, message, "fit", self.write("t.csv", table), "--target", "y", "--by", "k", *flags)

    def test_unusual_rows_count_as_they_should_on_any_number_of_threads(self) -> None:
        """Keys of every length to 20, some padded or quoted over lines that look like rows, and cells of all kinds."""
        chance = random.Random(0)
        names = [f"{'k' * length}{digit}" for length in range(20) for digit in range(10)] + ["a\n7,8\n9,1\nb"]
        lines, sums = ["k,y"], {}
        for row in range(150_000):
            name, y = names[-1 if row % 50 == 49 else chance.randrange(1 + row // 750)], chance.randrange(100)
            key = f'"{name}"' if "\n" in name else chance.choice([name] * 30 + [f" {name}", ""])
            cell = chance.choice([f"{y}"] * 30 + [f"{y}.0", f" {y}", "NA", "-999"])
            lines += [f"{key},{cell}"] + [""] * (row % 9_001 == 0)
            if key:
                sums.setdefault(name, []).extend([y] if cell not in ("NA", "-999") else [])
        options = ("--by", "k", "--prior", "flat", "--missing=-999", "--threads")
        alone, shared = (self.fit("\n".join(lines), *options, threads) for threads in "15")
        self.assertTrue(alone.out == shared.out)
        self.assertEqual([row["k"] for row in shared.rows], list(sums))
        for row, targets in zip(shared.rows, sums.values(), strict=True):
            self.assert_cells(row, rows=str(len(targets)), coef_intercept=sum(targets) / len(targets))

    def test_long_fractions_are_rounded_as_python_rounds_them(self) -> None:
        chance = random.Random(0)
        digits = ["".join(chance.choices("0123456789", k=chance.randrange(9, 23))) for _ in range(3_000)]
        texts = [f"{'-' * (i % 2)}{text[: i % 12]}.{text[i % 12 :]}" for i, text in enumerate(digits)]
        self.fit("y\n" + "\n".join(texts), "--save=m")
        # A table is known again only if every bit is the same.
        again = self.write("again.csv", "y\n" + "\n".join(f"{float(text):.17e}" for text in texts))
        self.assert_refused(1, "these very rows", "update", "m", again)

    def test_the_first_of_several_faults_is_named(self) -> None:
        rows = "a,1\n" * 100_000
        faults = {"a,one\n": 'column "y" holds "one"', "a,1,2\n": "the row has 3 cells", '"a,b"c,1\n': "column 1 opens"}
        for first, second in itertools.permutations(faults, 2):
            table = self.write("t.csv", "k,y\n" + 4 * rows + first + rows[:80_000] + second + rows)
            self.assert_refused(
                1, f"t.csv:400002: {faults[first]}", "fit", table, "--target=y", "--by=k", "--threads=4"
            )

    def test_totals_are_noticed_at_the_end_of_a_long_table(self) -> None:
        rows = "k,y\n" + "a,1\nb,2\n" * 150_000
        for label, total in ("Total", 7), ("Average", 1.5):
            table = self.write("t.csv", f"{rows}{label},{total}\n")
            self.assert_refused(1, "t.csv:300002: the last row looks like totals", "fit", table, "--target=y", "--by=k")
        self.assertIn("t.csv:300002: the last row's target is the sum", self.fit(rows + "a,450000\n", "--by=k").err)

    def test_an_error_far_into_the_table_names_its_line(self) -> None:
        table = self.write("t.csv", "y\n" + "1\n" * 300_000 + "one\n")
        self.assert_refused(1, 't.csv:300002: column "y" holds "one"', "fit", table, "--target", "y")

    def test_an_overflow_in_an_early_chunk_shows_in_the_status_and_spares_its_neighbours(self) -> None:
        outcome = self.fit("k,y\na,1\na,1e200\n" + "b,1\n" * 300_000 + "a,3\n", "--by", "k", "--prior", "flat")
        self.assert_cells(outcome.rows[0], status="invalid_data", rows="2", coef_intercept=2)

    def test_a_logistic_model_is_solved_once_on_all_its_chunks(self) -> None:
        table = "y\n" + "1\n" * 300_000 + "0\n" * 100_000
        (row,) = self.fit(table, "--family", "logistic", "--prior", "flat", "--method", "laplace").rows
        self.assertAlmostEqual(float(row["coef_intercept"]), math.log(3), 6)

    def test_a_record_may_have_16_mib_and_no_more(self) -> None:
        longest = "1," + "x" * (16 * MIB - 2)
        self.assert_cells(self.fit(f"y,u\r\n{longest}\r\n3,\r\n").rows[0], rows="2", coef_intercept=2)
        for table, line in ((f"y,u\n{longest}xxx\n", 2), ('y\n"' + "1\n" * 12 * MIB, 2), ("x" * 24 * MIB, 1)):
            message = f"t.csv:{line}: the record is longer than 16 MiB"
            self.assert_refused(1, message, "fit", self.write("t.csv", table), "--target", "y")


if __name__ == "__main__":
    main()
