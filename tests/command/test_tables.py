"""A table as people save it gives the clean table's result, or a message that names the cause."""

from __future__ import annotations

import unicodedata

from harness import UNIT_PRIOR, CommandTest, main

CLEAN = "café,x,y\nZoë,1,2.5\nZoë,2,-3\nZoë,4,1234.75\nb,1,1\n"
OPTIONS = ("--by", "café", "--features", "x", "--prior", "flat")


def each_line(template: str) -> str:
    return "".join(template.format(*line.split(",")) + "\n" for line in CLEAN.splitlines())


class SameResult(CommandTest):
    def assert_as_clean(self, table: str | bytes, *flags: str) -> str:
        """Returns standard error."""
        clean = self.fit(CLEAN, *OPTIONS)
        self.assert_cells(clean.rows[0], café="Zoë", rows="3", coef_x=6166.75 / 14)
        outcome = self.fit(table, *OPTIONS, *flags)
        self.assertEqual(outcome.out, clean.out)
        return outcome.err

    def test_ordinary_forms_need_no_flag(self) -> None:
        header, rows = CLEAN.split("\n", 1)
        forms: dict[str, str | bytes] = {
            "semicolons": CLEAN.replace(",", ";"),
            "tabs": CLEAN.replace(",", "\t"),
            "bars": CLEAN.replace(",", "|"),
            "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
            "decimal commas in quotes": each_line('{},{},"{}"').replace(".", ","),
            "a byte-order mark": "\ufeff" + each_line('"{}",{},{}'),
            "CRLF": CLEAN.replace("\n", "\r\n"),
            "CR": CLEAN.replace("\n", "\r"),
            "no last line end": CLEAN[:-1],
            "quotes": each_line('"{}","{}","{}"'),
            "spaces": each_line(" {} ,\t{}\u00a0, {} "),
            "spaces around quotes": each_line(' " {}" , "{}" ,{}'),
            "capitals": header.upper() + "\n" + rows,
            "empty rows": "\n" + CLEAN.replace("\n", "\n \n,,\n"),
            "decomposed accents": unicodedata.normalize("NFD", CLEAN[:20]) + CLEAN[20:],
            "other spellings of numbers": CLEAN.replace("2.5", "+25E-1").replace("-3", "\u22123."),
            "a delimiter after every line": CLEAN.replace("\n", ",\n"),
            "a delimiter after the header": header + ",\n" + rows,
            "a delimiter after the rows": header + "\n" + rows.replace("\n", ",\n"),
            "unused columns": each_line('"a,\n""b""",{},5" nail,{},"Big" Joe,{},\0'),
            "unused columns in another encoding": CLEAN.encode().replace(b"\n", b",\xe9\n"),
        }
        for name, table in forms.items():
            with self.subTest(name):
                self.assert_as_clean(table)

    def test_a_title_is_ignored_and_counted(self) -> None:
        err = self.assert_as_clean('sep=,\n"Sales, y and x\n,,\n# Exported; today\n' + CLEAN)
        self.assertIn("ignored 3 lines above the header", err)

    def test_what_r_pandas_and_spreadsheets_write_serves_every_subcommand_on_standard_input(self) -> None:
        header, *rows = (line.split(",") for line in CLEAN.splitlines())

        def numbered(first: str, template: str) -> str:
            return first.format(*header) + "".join(template.format(i, *row) for i, row in enumerate(rows, 1))

        forms = {
            "write.csv": (numbered('"","{}","{}","{}"\n', '"{}","{}",{},{}\n').encode(), ()),
            "write.csv2": (numbered('"";"{}";"{}";"{}"\n', '"{}";"{}";{};{}\n').replace(".", ",").encode(), ()),
            "to_csv": (numbered(",{},{},{}\r\n", "{},{},{}.0,{}\r\n").encode("utf-8-sig"), ()),
            "sep=": (("sep=;\r\n" + each_line("{};{};{};;").replace("\n", "\r\n")).encode(), ()),
            "Unicode Text": (CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), ("--encoding", "UTF-16")),
            "Macintosh": (CLEAN.replace("\n", "\r").encode("mac-roman"), ("--encoding", "MACINTOSH")),
        }
        jobs = (("fit", "-", "--target", "y", *OPTIONS, "--save", "m"), ("update", "m", "-"), ("predict", "m", "-"))
        clean = [self.succeed(*job, input=CLEAN.encode()).out for job in jobs]
        for name, (table, flags) in forms.items():
            with self.subTest(name):
                self.assertEqual([self.succeed(*job, *flags, input=table).out for job in jobs], clean)

    def test_a_title_may_name_the_columns_that_are_used(self) -> None:
        for title in ("Y\n", "y,,\n,,\n", "Y\nJan 5, 2024\n\n", "Metric,y\r\nExported,2024-01-05\r\n"):
            for table in ("id,k,y\n7,a,1\n8,b,3\n", "id;k;y\n7;a;0,5\n8;b;3,5\n"):
                with self.subTest(title + table):
                    self.assert_cells(self.fit(title + table).rows[0], rows="2", coef_intercept=2)

    def test_a_title_is_told_from_the_header_across_the_end_of_a_block(self) -> None:
        self.assert_cells(self.fit("#" * (2**18 - 3) + "\ny\nx,y\n1,2\n").rows[0], rows="1")

    def test_truth_values_are_numbers(self) -> None:
        table = "x,y\nTRUE,5\nfalse,1\nTrue,7\n FALSE ,3\n"
        self.assert_cells(self.fit(table, "--features", "x").rows[0], coef_intercept=2, coef_x=4)

    def test_months_that_are_read_as_numbers_are_warned_of(self) -> None:
        table = "t,y\n202012,3\n202101,6\n"
        self.assertIn("--time-format %Y%m", self.fit(table, "--time", "t", "--half-life", "3").err)
        self.assert_cells(
            self.fit(table, "--time", "t", "--half-life", "31d", "--time-format", "%Y%m").rows[0], rows=1.5
        )

    def test_no_row_is_taken_for_a_fuller_header(self) -> None:
        for table, target in ((",0,1\na,0,1\nb,0,3\n", "1"), ('y,u\nNA,"\ny,a,b\n"\n1,\n3,"\ny,a,b\n"\n', "y")):
            outcome = self.succeed("fit", "-", "--target", target, input=table.encode())
            self.assert_cells(outcome.rows[0], rows="2", coef_intercept=2)

    def test_numbers_may_have_thousands_separators(self) -> None:
        points = ("1,234,567.5", "1'234'567.5", "+1\u2019234\u2019567.50")
        commas = ("1.234.567,5", "1 234 567,5", "1\u00a0234\u00a0567,5", "1\u202f234\u202f567,5")
        for mark, cells in ((".", points), (",", commas)):
            for cell in cells:
                for flags in ((), ("--decimal", mark)):
                    self.assert_cells(self.fit(f"k;y\na;{cell}\na;0{mark}5\n", *flags).rows[0], coef_intercept=617_284)
        outcome = self.fit("k;y\na;1.234\na;1,5\n")
        self.assert_cells(outcome.rows[0], coef_intercept=617.75)
        self.assertIn('"1.234" in column "y" is read as thousands', outcome.err)
        self.assert_cells(self.fit("k;y\na;-1.500\na;\u22122.500\n", "--decimal", ",").rows[0], coef_intercept=-2000)
        for cell in ("1.5", "0.123", "1.2345", "1234.567", "1.234 567", "1.234.56", "1.234,567.8", "1.234e3", ".234"):
            table = f"k;y\na;{cell}\n".encode()
            self.assert_refused(1, "is not a number", "fit", "-", "--target", "y", "--decimal", ",", input=table)

    def test_flags_settle_the_rest(self) -> None:
        self.assert_as_clean(CLEAN.replace(",", ":"), "--delimiter", ":")
        self.assert_as_clean(CLEAN.replace(",", "\t"), "--delimiter", "tab")
        self.assert_cells(self.fit("y\n1,500\n2,500\n", "--decimal", ",").rows[0], coef_intercept=2)
        self.assert_cells(self.fit("k;y\na;1.500\na;2.500\n", "--decimal", ".").rows[0], coef_intercept=2)
        self.assert_cells(self.fit("k;y\na;1,500\na;2,500\n", "--decimal", ",").rows[0], coef_intercept=2)
        self.assert_as_clean(CLEAN.encode("cp1252"), "--encoding", "windows-1252")
        self.assert_as_clean(CLEAN.encode("utf-16"), "--encoding", "UTF-16")

    def test_a_later_number_settles_a_doubtful_decimal_mark(self) -> None:
        for table in ("k;y\na;1.250\na;0.75\n", "k\ty\na\t1,250\na\t0,750\n"):
            outcome = self.fit(table)
            self.assert_cells(outcome.rows[0], coef_intercept=1)
            self.assertNotIn("warning", outcome.err)

    def test_commas_between_the_cells_vouch_for_a_decimal_point(self) -> None:
        self.assert_cells(self.fit("k,y\na,1.250\na,2.750\n").rows[0], coef_intercept=2)

    def test_a_flag_keeps_a_key_called_total_and_a_query_needs_none(self) -> None:
        self.assertEqual(self.fit("k,y\na,1\nTotal,3\n", "--by", "k", "--keep-last-row").column("k"), ["a", "Total"])
        self.assert_cells(self.fit("k,y\na,1\na,2\nTotal,3\n", "--keep-last-row", "--save", "m").rows[0], rows="3")
        self.assertEqual(len(self.succeed("predict", "m", "t.csv").rows), 3)

    def test_an_exact_name_wins_and_a_name_may_hold_a_comma(self) -> None:
        (row,) = self.fit('Y,y,"a,b",u,u\n9,2,1,,\n9,4,2,,\n9,6,3,,\n', "--features", '"a,b"').rows
        self.assertAlmostEqual(float(row["coef_a,b"]), 2)


class Refusals(CommandTest):
    def test_the_message_names_the_place_and_the_cause(self) -> None:
        cases: list[tuple[str | bytes, str]] = [
            ("k,y\na,12 kg\n", 't.csv:2: column "y" holds "12 kg", which is not a number'),
            ("k,y\na,1\na,12 EUR\n", 't.csv:3: column "y" holds "12 EUR", but earlier numbers of the column had no'),
            ("k:y\na:1\n", "give the --delimiter"),
            ('k,y\n"a\r\nb",1\n\nc,0x10\n', 't.csv:5: column "y" holds "0x10"'),
            ("k,y\na,-inf\n", '"-inf", which is not finite'),
            ("k,y\na,1e999\n", '"1e999", which is not finite'),
            ("k,y\na,1" + "," * (1 << 20), "t.csv:2: the record has more than 1048576 cells"),
            ("k,y\na,+-1\n", '"+-1", which is not a number'),
            ("k,y\na,\x1b[1m\n", r'"\x1b[1m", which is not a number'),
            (",key,units\n0,a,1\n", 't.csv:1: there is no column "k", "y"; the columns are "", "key", "units"'),
            ("k,y\na,1\u00a0234\n".encode("cp1252"), "which is not UTF-8; give the"),
            ("k,yy,é\na,1,\n".encode("cp1252"), r'the columns are "k", "yy", "\xe9"; the line is not UTF-8'),
            ('k,y\na,"1,500"\n', 'where "," may be a decimal mark or a thousands separator'),
            ('k,y\na,1.5\na,"1,5"\n', 'where the decimal mark is "."'),
            ("k;y\na;12\na;1.234\n", 't.csv:3: column "y" holds "1.234", where "." may be a decimal mark or a'),
            ("k\ty\na\t1,234\n", 'give the --decimal ","'),
            ("k\ty\na\t950\na\t1.234\n", 't.csv:3: column "y" holds "1.234", where "." may be a decimal mark'),
            ("k;y\na;950\na;1,234\n", 't.csv:3: column "y" holds "1,234", where "," may be a decimal mark'),
            ("k,y\na,1\nb\n", "t.csv:3: the row has 1 cell, but the header on line 1 has 2"),
            ("k,y\na,1,5\n", 't.csv:2: the row has 3 cells, but the header on line 1 has 2; a cell that holds ","'),
            ("k,y,u\na,1,\na,1,234,\n", "t.csv:3: the row has 4 cells"),
            ('k,y\na,1\n"b,2\nc,3\n', "t.csv:3: column 1 opens a quote that is never closed"),
            ('k,y\n"a,1\n"b",2\n', "t.csv:2: column 1 opens a quote that is not closed at the end of a cell"),
            ('"k,y\na,1\n', "t.csv:1: column 1 opens a quote that is never closed"),
            ("k,y,y\na,1,2\n", 't.csv:1: columns 2 and 3 are both called "y"'),
            ("Report\nk,yy\na,1\n", 't.csv:2: there is no column "y"; the columns are "k", "yy"'),
            ("k,y\nZoë,1\n".encode("cp1252"), r'column "k" holds "Zo\xeb", which is not UTF-8; give the'),
            ("k,y\na,1\n".encode("utf-16"), "--encoding, such as WINDOWS-1252 or UTF-16"),
            ("\n" * 20_000, "t.csv: has no header in its first 10000 lines"),
            ("", "t.csv: is empty"),
            ("\ufeff\n \n", "t.csv: is empty"),
        ]
        for table, message in cases:
            with self.subTest(message):
                self.assert_refused(1, message, "fit", self.write("t.csv", table), "--target", "y", "--by", "k")

    def test_a_row_of_totals_is_never_fitted_with_the_data(self) -> None:
        for ending in ("Total,,3", " grand total ,,3", ",TOTALS:,3", "Sum,,3\n,,\nSource: our tills,,"):
            with self.subTest(ending):
                table = self.write("t.csv", f"k,u,y\na,,1\nb,,2\n{ending}\n")
                self.assert_refused(1, "t.csv:4: the last row looks like totals", "fit", table, "--target", "y")
        for ending in ("Total,3", "Total,"):
            table = self.write("t.csv", f"k,y\na,1\nb,2\n{ending}\n")
            self.assert_refused(1, "t.csv:4: the last row looks like", "fit", table, "--target", "y", "--by", "k")

    def test_totals_are_found_behind_the_row_numbers_of_r_and_pandas(self) -> None:
        for table in ('"","k","y"\n"1","a",1\n"2","Total",1\n', ",k,y\n0,a,1\n1,Итого,1\n"):
            self.assert_refused(1, ":3: the last row looks like", "fit", "-", "--target", "y", input=table.encode())

    def test_what_the_flags_rule_out(self) -> None:
        cases: list[tuple[str | bytes, str, tuple[str, str]]] = [
            (
                "y,w\n1,-2\n",
                'column "w" holds "-2", but a weight, a count or an exposure cannot be negative',
                ("--weights", "w"),
            ),
            ("y\n1\n", '"Y" and "y" are both column 1', ("--features", "Y")),
            ("y\n1.5\n", 'where the decimal mark is ","', ("--decimal", ",")),
            (b"y\n1\n\xff\n", "t.csv:3: the text is not UTF-8", ("--encoding", "UTF-8")),
        ]
        for table, message, flags in cases:
            with self.subTest(message):
                self.assert_refused(1, message, "fit", self.write("t.csv", table), "--target", "y", *flags)


class Warnings(CommandTest):
    def test_a_row_that_may_be_misread_is_used_and_named(self) -> None:
        cases = [
            ("k,y\nTotal,3\na,1\nb,2\n", "3", "warning: t.csv:2: the row looks like totals, but is used as data"),
            ("k,y\na,1\na Total,1\nb,2\nb Total,2\n", "4", "warning: t.csv:3: the row looks like totals"),
            ("k,y\na,1\nSubtotal,1\nb,2\nSubtotal,2\nc,1\n", "5", "with 1 later row like it"),
            ("k,y\na,10.4\nb,10.4\nc,10.4\n,31.2\n", "4", "warning: t.csv:5: the last row's target is the sum"),
            ('k,u,y\na,",1\nb,",2\nc,,3\n', "2", "warning: t.csv:2: quotes make one row of 2 lines"),
        ]
        for table, rows, message in cases:
            with self.subTest(message):
                outcome = self.fit(table)
                self.assertEqual(outcome.column("rows"), [rows])
                self.assertIn(message, outcome.err)

    def test_ordinary_rows_get_none(self) -> None:
        for table in ("u,y\ntotal,1\ntotal,2\n", "y\n1\n2\n3\n", "y\n1\n1\n1\n3\n2\n", 'k,u,y\na,"b,\nc",1\n'):
            self.assertNotIn("warning", self.fit(table).err)

    def test_an_update_counts_its_new_keys(self) -> None:
        self.assertNotIn("new key", self.fit("k,j,y\n007,a,1\n", "--by", "k,j", "--save", "m").err)
        self.assertNotIn("new key", self.succeed("update", "m", "t.csv").err)
        self.assertIn('has 1 new key, such as "7", "a"', self.succeed("update", "m", "-", input=b"k,j,y\n7,a,1\n").err)


class Output(CommandTest):
    def test_keys_stay_text_and_stay_distinct(self) -> None:
        printed = {"=1+2": "'=1+2", "'=1+2": "''=1+2", "@A1": "'@A1", "-2+3": "'-2+3", "+x": "'+x", "-5": "-5"}
        printed["\uff1dA1"] = "'\uff1dA1"
        printed.update({key: key for key in ('say "hi"', "a,b", "two\nlines", "a;=1", "'tis")})
        table = "=k,y\n" + "".join('"{}",1\n'.format(key.replace('"', '""')) for key in printed)
        fitted = self.fit(table, "--by", "=k", "--save", "m")
        self.assertIn('\n"a;=1",', fitted.out)
        for outcome in (fitted, self.succeed("predict", "m", "t.csv")):
            self.assertEqual(outcome.column("'=k"), list(printed.values()))
            self.assertNotIn("new_key", outcome.out)

    def test_our_own_output_reads_back_to_the_same_keys(self) -> None:
        table = '@k,j,y\n=A1,-x,1\n=A1,"a,""b""",2\n\'=B1,\'tis,3\n'
        fitted = self.fit(table, "--by", "@k,j", "--prior", self.prior(UNIT_PRIOR), "--save", "m")
        self.assertEqual(fitted.column("'@k"), ["'=A1", "'=A1", "''=B1"])
        predicted = self.succeed("predict", "m", "-", input=fitted.out.encode())
        self.assertEqual(predicted.out, self.succeed("predict", "m", "t.csv").out)
        updated = self.succeed("update", "m", "-", input=predicted.out.replace("mean", "y").encode())
        self.assertEqual(updated.column("rows"), ["2", "2", "2"])

    def test_a_name_that_the_results_use_gets_an_underscore(self) -> None:
        outcome = self.fit("status,status_,intercept,y\na,b,1,1\n", "--by", "status,status_", "--features", "intercept")
        header = "status_,status__,rows,status,coef_intercept,se_intercept,coef_intercept_,se_intercept_,"
        self.assertTrue(outcome.out.startswith(header), outcome.out)
        self.assertIn('the output has its own "status", so the table\'s is called "status_"', outcome.err)

    def test_unidentified_models_are_explained(self) -> None:
        hint = "a feature that is constant"
        self.assertIn(hint, self.fit("x,y\n5,1\n5,2\n5,4\n", "--features", "x").err)
        self.assertNotIn(hint, self.fit("x,y\n5,1\n6,2\n7,4\n", "--features", "x").err)

    def test_a_quoted_empty_cell_is_a_row_of_a_one_column_table(self) -> None:
        self.fit("x,y\n0,1\n1,2\n2,2\n", "--features", "x", "--save", "m")
        outcome = self.succeed("predict", "m", "-", input=b'x\n1\n""\n\n2\n')
        self.assertEqual(outcome.column("status"), ["ok", "invalid_data", "ok"])


if __name__ == "__main__":
    main()
