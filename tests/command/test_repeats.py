"""No rows are lost or counted twice: repeats, replaced keys, far times and files that must not be replaced."""

from __future__ import annotations

import subprocess

from harness import COMMAND, UNIT_PRIOR, CommandTest, main

UPDATE = ("update", "m", "u.csv")


def week(start: int, keys: str = "abc", rows: int = 6) -> str:
    return "k,t,y\n" + "".join(f"{keys[i % len(keys)]},{start + i // len(keys)},{start + i}.5\n" for i in range(rows))


class Saved(CommandTest):
    def start(self, table: str, *flags: str) -> None:
        self.fit(table, "--by", "k", "--prior", self.prior(UNIT_PRIOR), "--save", "m", *flags)

    def rows(self) -> float:
        return sum(map(float, self.succeed("show", "m").column("rows")))

    def assert_unchanged_by(self, message: str, *words: str) -> None:
        before = (self.folder / "m").read_bytes()
        self.assert_refused(1, message, *words)
        self.assertEqual((self.folder / "m").read_bytes(), before)


class Repeats(Saved):
    def test_a_table_that_came_before_is_refused_in_any_form(self) -> None:
        self.start(week(0))
        self.succeed("update", "m", self.write("u.csv", week(7)))
        header, *lines = week(7).replace(",", ";").splitlines()
        for table in (week(0), "\n".join([header, *reversed(lines)])):
            self.assert_unchanged_by(
                "u.csv: the models have had these very rows", "update", "m", self.write("u.csv", table)
            )
        self.succeed(*UPDATE, "--again")
        self.assertEqual(self.rows(), 18)

    def test_tables_that_may_be_alike_by_chance_count(self) -> None:
        rare = "k,x,y\n" + "".join(f"s{row},2.99,{int(row == 7)}\n" for row in range(200))
        for table in (rare, "k,x,y\n" + "".join(f"a,1,{row}\n" for row in range(99)), "k,x,y\na,1.5,1.5\n"):
            self.start(table, "--features", "x")
            before = self.rows()
            self.succeed("update", "m", "t.csv")
            self.assertEqual(self.rows(), 2 * before)
        self.start("k,y\n" + "".join(f"a,{row % 3}\n" for row in range(100)))
        self.assert_unchanged_by("very rows", "update", "m", "t.csv")

    def test_a_named_batch_counts_once(self) -> None:
        self.start(week(0))
        self.write("u.csv", "k,y\na,0\n")
        for name in ("monday", "monday", "tuesday"):
            self.succeed(*UPDATE, "--batch-id", name)
        self.assertEqual(self.rows(), 8)
        self.assertIn("under another name", self.succeed("update", "m", "t.csv", "--batch-id", "x").err)
        self.assert_unchanged_by(
            "but with other rows", "update", "m", self.write("u.csv", week(7)), "--batch-id", "monday"
        )
        self.assertEqual(self.rows(), 8)

    def test_a_merge_that_is_run_again_counts_once(self) -> None:
        for table, name in ((week(7), "shard"), ("k,y\na,0\n", "small"), (week(0), "m")):
            self.fit(table, "--by", "k", "--prior", "flat", "--save", name)
        self.succeed("merge", "m", "shard", "--save", "m")
        self.assert_unchanged_by("both have had the same table", "merge", "shard", "m", "--save", "m")
        self.assert_unchanged_by("very rows", "update", "m", self.write("u.csv", week(7)))
        for _ in range(2):
            self.succeed("merge", "small", "m", "--save", "m", "--batch-id", "1")
        self.assertEqual(self.rows(), 13)


class Corrections(Saved):
    def test_keys_can_be_started_afresh_and_dropped(self) -> None:
        self.start(week(0) + "b,0,999\n")
        right = self.fit(week(0, "b"), "--by", "k", "--prior", "prior.json").rows
        for _ in range(2):
            self.assertEqual(self.succeed("update", "m", "t.csv", "--replace", "--changed-only").rows, right)
        self.assert_unchanged_by("no usable row", "update", "m", self.write("u.csv", "k,y\nb,NA\n"), "--replace")
        dropped = self.succeed("drop", "m", "-", input=b"k\na\nz\n")
        self.assertEqual((dropped.column("k"), dropped.rows[:1], self.rows()), (["b", "c"], right, 8))
        self.assertIn('warning: the models lack 1 key of the table, such as "z"', dropped.err)


class FarTimes(Saved):
    def setUp(self) -> None:
        super().setUp()
        self.start(week(1_700_000_000, rows=30), "--half-life", "10", "--time", "t")

    def test_a_few_rows_far_beyond_the_others_are_named(self) -> None:
        later = week(1_700_000_010)
        for table, message in (
            (later + "a,1700000500,1\n", "u.csv:8: the time 1700000500 is far beyond all others"),
            (later + "a,1700000500,1\nb,1800000000,1\n", "(and u.csv:9: 1800000000)"),
            ("k,t,y\na,1700000500,1\n", "u.csv:2: the time"),
            (week(1_700_000_010_000), "u.csv:2: the time 1700000010000"),
        ):
            self.assert_unchanged_by(message, "update", "m", self.write("u.csv", table))
        self.succeed(*UPDATE, "--trust-times")

    def test_all_keys_may_resume_and_an_old_row_does_no_harm(self) -> None:
        for table in (week(1_700_009_000, rows=3), week(1_700_009_005) + "a,0,1\n"):
            self.succeed("update", "m", self.write("u.csv", table))
        self.start(week(0, rows=60) + week(5000, rows=3)[6:], "--half-life", "10", "--time", "t")
        self.start(
            "k,t,y\n" + "".join(f"{'abc'[i % 3]},{365 * i},1\n" for i in range(9)), "--half-life", "10", "--time", "t"
        )
        self.assertAlmostEqual(self.rows(), 1)

    def test_the_sign_for_no_date_is_found_however_many_rows_have_it(self) -> None:
        self.write("u.csv", "k,t,y\na,2024-01-01,1\n" + "a,9999-12-31,1\n" * 9)
        self.assert_unchanged_by(
            "9999-12-31", "fit", "u.csv", "--target", "y", "--half-life", "1y", "--time", "t", "--save", "m"
        )


class Files(Saved):
    def test_a_model_is_not_replaced_by_none_and_no_other_file_by_a_model(self) -> None:
        self.start(week(0))
        fit = ("fit", self.write("u.csv", "k,y\na,NA\n"), "--target", "y")
        before = (self.folder / "m").read_bytes()
        for flags in (("--by", "k"), ()):
            outcome = self.run_command(*fit, *flags, "--save", "m")
            self.assertEqual((outcome.status, (self.folder / "m").read_bytes()), (1, before))
            self.assertIn("the table had no usable rows", outcome.err)
        for flag, name in (("--save", "t.csv"), ("--save-prior", "t.csv"), ("--save-prior", "m"), ("--output", "m")):
            self.assert_unchanged_by("is not replaced", *fit, flag, name)
        self.assertEqual((self.folder / "t.csv").read_text(), week(0))
        self.write("blank", "")
        for _ in range(2):
            self.succeed(*fit, "--save", "blank")
        self.succeed(*UPDATE)

    def test_a_reader_that_stalls_keeps_no_writer_waiting(self) -> None:
        self.start("k,y\n" + "".join(f"{key},1\n" for key in range(20_000)))
        words = [COMMAND, "update", "m", self.write("u.csv", "k,y\na,1\n"), "--backend", "cpu"]
        with subprocess.Popen(words, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as stalled:
            assert stalled.stdout
            stalled.stdout.read(1)
            self.assertEqual(self.succeed(*UPDATE, "--changed-only", timeout=60).column("rows"), ["2"])
            self.assertIsNone(stalled.poll())


if __name__ == "__main__":
    main()
