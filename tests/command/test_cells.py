"""What a cell means as a number, a date, a category or a key, and which lines are no data."""

from __future__ import annotations

import gzip

from harness import UNIT_PRIOR, CommandTest, main

ROWS = ["a,1,2.5", "a,2,3", "b,4,-1", "a,3,7", "b,5,2", "b,7,1"]
CLEAN = "k,x,y\n" + "\n".join(ROWS) + "\n"
OPTIONS = ("--by", "k", "--features", "x", "--prior", "flat")
FIT = ("fit", "t.csv", "--target", "y")


def column_of(*cells: str) -> str:
    return "k;y\n" + "".join(f"a;{cell}\n" for cell in cells)


class Numbers(CommandTest):
    def test_amounts(self) -> None:
        for cell, value in {
            "$1,532": 1532,
            "-$1,234.50": -1234.5,
            "($12)": -12,
            " $ -  ": 0,
            "1.234,5 €": 1234.5,
            "R$ 3,5": 3.5,
            "12 EUR": 12,
            "Rs.100": 100,
            "kr. 100": 100,
            "12.5%": 0.125,
            "3,5-": -3.5,
            "1,23,456.5": 123456.5,
            "\uff11\uff12": 12,
            "7\u200b": 7,
        }.items():
            with self.subTest(cell):
                self.assert_cells(self.fit(column_of(cell, cell)).rows[0], rows="2", coef_intercept=value)

    def test_a_guess_that_may_be_wrong_is_not_made(self) -> None:
        for cells, message in (
            (("1,659 €",), "may be a decimal mark or a thousands separator"),
            (("$1.532",), "may be a decimal mark or a thousands separator"),
            (("$5", "€5"), 'earlier numbers of the column had the unit "$"'),
            (("5%", "7"), 'earlier numbers of the column had the unit "%"'),
            (("7", "5%"), "earlier numbers of the column had no unit"),
            (("1", "10²"), "is not a number"),
            (("1", "--1"), "is not a number"),
            (("1", "oops"), "is not a number"),
            (("oops", "1"), "is not a number"),
        ):
            with self.subTest(cells):
                self.write("t.csv", column_of(*cells))
                self.assert_refused(1, message, *FIT, "--by", "k")

    def test_the_models_remember_percentages_and_marks(self) -> None:
        self.fit("x,y\n10%,1\n20%,2\n-999,5\n30%,3\n", "--features", "x", "--missing", "-999,absent", "--save", "m")
        outcome = self.succeed("predict", "m", "-", input=b"x\n40%\n0.4\n-999.0\nabsent\n")
        self.assertEqual([mean and round(float(mean), 9) for mean in outcome.column("mean")], [4, 4, "", ""])
        self.assert_refused(1, 'had the unit "%"', "predict", "m", "-", input=b"x\n40\n")
        self.fit("x,y\n10,1\n20,2\n", "--features", "x", "--save", "m")
        self.assert_refused(1, "had no unit", "predict", "m", "-", input=b"x\n40%\n")

    def test_a_later_table_may_have_the_currency_of_the_first(self) -> None:
        self.fit(column_of("EUR 1", "EUR 2"), "--save", "m")
        outcome = self.succeed("update", "m", self.write("u.csv", column_of("EUR 6")))
        self.assert_cells(outcome.rows[0], coef_intercept=3)
        self.assert_refused(1, "had no unit", "update", "m", self.write("u.csv", column_of("6%")))
        self.write("t.csv", "k,y\na,1.200 €\na,950 €\n")
        self.assert_refused(1, "may be a decimal mark or a thousands separator", *FIT)

    def test_marks_of_a_missing_number(self) -> None:
        marks = ("..", ".", "\\N", "#N/A", "n/a", "-", "?", "None", "<NA>", "#DIV/0!", "\u2014")
        self.assertIn(f"used 1 row; skipped {len(marks)} rows", self.fit(column_of("1", *marks), "--by", "k").err)

    def test_trials(self) -> None:
        options = ("--family", "logistic", "--prior", "flat", "--trials", "n")
        self.assert_cells(self.fit("y,n\n3,4\n0,0\n1,4\n", *options).rows[0], rows="8", coef_intercept=0)
        for ones in ("5", "-1", "0.5"):
            self.write("t.csv", f"y,n\n3,4\n{ones},4\n")
            self.assert_refused(1, f't.csv:3: column "y" holds "{ones}", but must be a whole number', *FIT, *options)


class Features(CommandTest):
    def terms(self, cells: list[str], *flags: str) -> list[str]:
        table = "x,y\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells * 2))
        return [name[5:] for name in self.fit(table, "--features", "x", *flags).rows[0] if name.startswith("coef_x")]

    def test_words_are_categories_and_dates_a_trend(self) -> None:
        self.assertEqual(self.terms(["top", "low", "None"]), ["x[low]", "x[top]"])
        self.assertEqual(self.terms(["1st", "2nd", "Q1", "18-64"]), ["x[1st]", "x[2nd]", "x[Q1]"])
        self.assertEqual(self.terms(["10", "9", "2"], "--categories", "x"), ["x[9]", "x[10]"])
        self.assertEqual(self.terms(["a", "b"], "--categories", "x=b,x=c,x=a"), ["x[c]", "x[a]"])
        self.assertEqual(self.terms(["2020-01-01", "2020Q2", "5 Mar 2020"]), ["x"])
        (row,) = self.fit(
            "x,y\n02/01/1970,3\n04/01/1970,7\n",
            "--features",
            "x",
            "--time-format",
            "%d/%m/%Y",
            "--prior",
            self.prior({"mean": 0, "covariance": 1e14, "noise_variance": 1}),
        ).rows
        self.assert_cells(row, coef_intercept=1, coef_x=2)

    def test_dates_with_a_short_year_need_their_format_and_versions_are_words(self) -> None:
        self.write("t.csv", "x,y\n5-Jan-24,1\n7-Jan-24,5\n9-Jan-24,9\n")
        self.assert_refused(1, "has no year of four digits", *FIT, "--features", "x")
        (row,) = self.succeed(*FIT, "--features", "x", "--time-format", "%d-%b-%y").rows
        self.assertAlmostEqual(float(row["coef_x"]), 2)
        self.assertIn("coef_x[v2.0]", self.fit("x,y\nv1.0,1\nv2.0,2\n", "--features", "x").rows[0])

    def test_a_category_may_first_come_after_many_chunks(self) -> None:
        rows = 2_300_000  # More than are held in memory meanwhile.
        table = "x,z,y\n" + "b,0,2\nb,1,2\n" * (rows // 2) + "a,0,5\nskipped,0,\n"
        (row,) = self.succeed("fit", "-", "--target", "y", "--features", "x,z", input=table.encode()).rows
        self.assertEqual(row["rows"], str(rows + 1))
        self.assertAlmostEqual(float(row["coef_intercept"]), 5, 6)
        self.assertAlmostEqual(float(row["coef_x[b]"]), -3, 6)

    def test_a_first_table_with_no_usable_row_settles_nothing(self) -> None:
        self.fit("k,x,y\nb,top,\n", *OPTIONS, "--save", "empty")
        full = self.fit("k,x,y\nb,low,1\nb,top,3\nb,top,5\n", *OPTIONS, "--save", "full")
        for words in (
            ("merge", "empty", "full", "--save", "m"),
            ("merge", "full", "empty", "--save", "m"),
            ("update", "empty", "t.csv"),
        ):
            self.assert_same_results(self.succeed(*words), full)

    def test_too_many_categories_for_the_memory_are_refused_at_once(self) -> None:
        self.write("t.csv", "k,x,y\n" + "".join(f"s{row},c{row % 1000},1\n" for row in range(200_000)))
        self.assert_refused(1, "200000 keys with 1000 terms each need 2407.2 GB", *FIT, *OPTIONS)
        self.assert_refused(1, 'column "k" has more than 102400 categories', *FIT, "--features", "k")


class Keys(CommandTest):
    def keys(self, *cells: str) -> list[str]:
        return self.fit("k,y\n" + "".join(f"{cell},1\n" for cell in cells), "--by", "k").column("k")

    def test_which_are_one(self) -> None:
        self.assertEqual(self.keys("101", "101.0", "102.00", "102"), ["101", "102.00"])
        self.assertEqual(self.keys("\ufeffa b", "a\u00a0b\u200b", "a\u00ad b"), ["a b"])
        persian = "\u0645\u06cc\u200c\u0631"
        for distinct in (["250", "250.0", "250.1"], ["1.1", "1.10"], ["7", "07", "7e0"], [persian, "NA", "-", "null"]):
            self.assertEqual(self.keys(*distinct), distinct)
        self.assertEqual(self.keys("a", "\\N", "#N/A"), ["a"])

    def test_labels_that_look_alike_stay_apart_with_a_warning(self) -> None:
        for other in ("Top", "top.", "t op", "\uff54\uff4f\uff50"):
            for options in (("--by", "k"), ("--features", "k")):
                outcome = self.fit(f"k,y\ntop,1\n{other},2\nlow,4\n", *options, "--prior", "flat")
                self.assertIn("look alike, but are kept apart", outcome.err)
                self.assertIn(other, outcome.out + outcome.err)
        self.assertNotIn("alike", self.fit("k,y\ntop,1\nTop,2\n", "--features", "k", "--categories", "k").err)

    def test_a_later_table_may_have_a_zero_fraction_or_not(self) -> None:
        self.fit("k,j,y\n101,2.0,1\n", "--by", "k,j", "--prior", self.prior(UNIT_PRIOR), "--save", "m")
        outcome = self.succeed("predict", "m", "-", input=b"k,j\n101.0,2\n0101,2\n")
        self.assertEqual((outcome.column("k"), outcome.column("status")), (["101.0", "0101"], ["ok", "new_key"]))

    def test_a_bare_na_is_a_null_only_among_quoted_texts(self) -> None:
        for rows, keys in (
            ('"ZA",1\n"NA",2\nNA,3\n', ["1", "1"]),
            ("ZA,1\nNA,2\nNA,3\n", ["1", "2"]),
            ("7,1\nNA,2\n", ["1"]),
        ):
            self.assertEqual(self.fit('"k","y"\n' + rows, "--by", "k").column("rows"), keys)


class Lines(CommandTest):
    def test_forms_that_give_the_clean_result(self) -> None:
        clean = self.fit(CLEAN, *OPTIONS, "--save", "m").out
        predicted = self.succeed("predict", "m", "t.csv").out
        body = CLEAN[6:]
        forms: dict[str, str | bytes] = {
            "notes": CLEAN + "\n6 rows exported\nProvisional\n",
            "a count": CLEAN + "(6 rows)\n",
            "padded notes": CLEAN + ",,\nConfidential,,\nExported,2024-05-02,\n",
            "a padded source": CLEAN + "Source: our tills,,\n",
            "a note with commas": CLEAN + "Notes: a, b, c and d\n",
            "units": "k,x,y\nname,[m/s^2],kg\n" + body,
            "no units": "k,x,y\n-,-,-\n" + body,
            "padding": CLEAN.replace("a,", "a\0,", 1),
            "units with digits": "k,x,y\n,'000,1000 t\n" + body,
            "joined with marks": '"k","x","y"\n' + "\n".join([*ROWS[:2], '\ufeff"k","x","y"', *ROWS[2:]]),
            "joined with units": "k,x,y\nid,m,kg\n" + "\n".join([*ROWS[:2], "k,x,y", "id,m,kg", *ROWS[2:]]),
            "a padded sentence": CLEAN + "End of report,,\n",
            "a rule": "k,x,y\n---,---,---\n" + body,
            "joined files": "k,x,y\n" + "\n".join([*ROWS[:2], "\ufeffK,x,y", *ROWS[2:]]) + "\n",
            "aligned": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
            "aligned, with a title": "y by k and x in May\n" + CLEAN.replace(",", " \t"),
            "a title of names": "y by k and x\n" + CLEAN,
            "write.table": '"k" "x" "y"\n'
            + "".join('"{}" "{}" {} {}\n'.format(i, *row.split(",")) for i, row in enumerate(ROWS)),
            "printed": "k x y\n" + "".join(f"{i} {row.replace(',', ' ')}\n" for i, row in enumerate(ROWS)),
            "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
        }
        for name, table in forms.items():
            with self.subTest(name):
                self.assertEqual(self.fit(table, *OPTIONS).out, clean)
                self.assertEqual(self.succeed("predict", "m", "t.csv").out, predicted)

    def test_a_bad_row_is_no_note(self) -> None:
        for table, message in (
            (CLEAN + "b,2.5o,4\n", '"2.5o"'),
            (CLEAN + "b,oops,oops\n", '"oops"'),
            (CLEAN + "b,3", "the row has 2 cells"),
            (CLEAN + "New York,3\n", "the row has 2 cells"),
            (CLEAN + "\nA note\n" + ROWS[0], "t.csv:9: the row has 1 cell"),
            (CLEAN + "A note,see below,\n" + ROWS[0], '"see below"'),
            (CLEAN + "k,y,x\n" + ROWS[0], 'column "y" holds "x"'),
            ("k,x,y\na,one,two\n" + CLEAN[6:], '"two"'),
            ("k x y\nNew York 1 2\n", "the row has 4 cells"),
        ):
            with self.subTest(table):
                self.write("t.csv", table)
                self.assert_refused(1, message, *FIT, *OPTIONS)
        self.assertEqual(self.fit(CLEAN + "c,,\n", *OPTIONS).column("k"), ["a", "b", "c"])

    def test_a_query_with_a_gap_keeps_its_line(self) -> None:
        self.assertEqual(self.fit(CLEAN + "Confidential,,\n", *OPTIONS, "--save", "m").column("k"), ["a", "b"])
        outcome = self.succeed("predict", "m", "-", input=b"k,x\na,1\nNew York,\n")
        self.assertEqual(outcome.column("status"), ["ok", "invalid_data"])
        self.assert_refused(1, '"tbd"', "predict", "m", self.write("q.csv", "k,x\nb,tbd\na,1\n"))
        self.assertEqual(self.fit(CLEAN + "New York,NA,NA\n", *OPTIONS).column("k"), ["a", "b", "New York"])

    def test_an_average_is_totals_only_if_it_is_that_of_the_rows(self) -> None:
        self.write("t.csv", CLEAN + "Average,3.7,2.42\n")
        self.assert_refused(1, "the last row looks like totals", *FIT, *OPTIONS)
        self.assertNotIn("totals", self.fit(CLEAN + "Average,3.7,4\n", *OPTIONS).err)

    def test_rows_appended_to_gzip_are_refused_and_padding_is_not(self) -> None:
        self.write("t.csv", gzip.compress(CLEAN.encode()) + bytes(100))
        self.succeed(*FIT)
        self.write("t.csv", gzip.compress(CLEAN.encode()) + CLEAN.encode())
        self.assert_refused(1, "its gzip data is followed by bytes that are not packed", *FIT)

    def test_gzip_that_is_cut_short_is_refused(self) -> None:
        self.write("t.csv", gzip.compress(CLEAN.encode())[:-5])
        self.assert_refused(1, "its gzip data is cut short", *FIT)

    def test_backslashes_need_their_flag(self) -> None:
        table = 'k,y\n"12\\" pan, \\\\",1\n'
        self.assertEqual(self.fit(table, "--by", "k", "--backslash-escapes").column("k"), ['12" pan, \\'])
        self.assert_refused(1, "--backslash-escapes", *FIT, "--by", "k")
        self.assertEqual(self.fit('k,y\n"C:\\",1\n', "--by", "k").column("k"), ["C:\\"])


if __name__ == "__main__":
    main()
