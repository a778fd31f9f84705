"""The time column, as people write it."""

import random
from datetime import datetime, timedelta

from harness import CommandTest, main

FIT = ("fit", "t.csv", "--target", "y", "--time", "t")


def table(*times: str) -> str:
    return "t;y\n" + "".join(f"{time};1\n" for time in times)


class Dates(CommandTest):
    def assert_one_half_life_apart(self, first: str, second: str, half_life: str, *flags: str) -> None:
        with self.subTest(f"{first} {second} {half_life}"):
            (row,) = self.fit(table(first, second), "--time", "t", "--half-life", half_life, *flags).rows
            self.assertAlmostEqual(float(row["rows"]), 1.5, 6)

    def test_the_forms_of_iso_8601(self) -> None:
        noons = ["2020-03-01T12:00:00", "2020-03-01 12:00", "2020-03-01T12:00:00.000Z", "2020-03-01T14:30:00+02:30"]
        noons += ["2020-03-01 07:00:00-05", "2020-03-01 13:00:00 +0100", "2020-03-01 12:00:00 UTC", "20200301T120000Z"]
        for noon in (*noons, ' "2020/03/01 12:00" '):
            self.assert_one_half_life_apart("2020-02-28", noon, "2.5")
        self.assert_one_half_life_apart("2020-02", "2020-03", "29")
        self.assert_one_half_life_apart("19691231", "19700101", "1d")

    def test_periods_and_named_months(self) -> None:
        for first in ("2020-W53", "2020W53", "2020-W53-1", "28 Dec 2020", "December 28, 2020", "2020-12-28/2021-01-03"):
            self.assert_one_half_life_apart(first, "2021-1-4", "1w")
        for quarter in ("2020Q2", "2020-Q2", "Q2 2020", "2020M04", "Apr 2020", "2020-04-01T00", "2020/4/1 12:00 AM"):
            self.assert_one_half_life_apart(quarter, "2020-04-02", "1d")

    def test_every_field_of_a_format_counts(self) -> None:
        for first, second, half_life, form in (
            ("2020-W53", "2021-W01", "1w", "%G-W%V"),
            ("2023-032", "2023-042", "10d", "%Y-%j"),
            ("2024 09", "2024 10", "1w", "%Y %W"),
            ("2024 09", "2024 10", "1w", "%Y %U"),
            ("4/3/24 1:00 AM", "4/3/24 1:00 PM", "12h", "%d/%m/%y %I:%M %p"),
            ("04.03.2024 10:00:00.25 +0100", "04.03.2024 09:00:30.25 Z", "30s", "%d.%m.%Y %H:%M:%S.%f %z"),
            ("2021-00", "2021-01", "3d", "%Y-%W"),
            ("Mar 04 10:30:00 +0100 2020", "Mar 04 10:30:00 -01:00 2020", "2h", "%b %d %H:%M:%S %z %Y"),
            ("10:00:00.1234567891", "10:01:00.1234567891", "1min", "%H:%M:%E6S"),
            ("2023", "2024", "365d", "%Y"),
            ("10:00", "11:30", "90min", "%H:%M"),
        ):
            self.assert_one_half_life_apart(first, second, half_life, "--time-format", form)
        for beyond, form in (("2021-366", "%Y-%j"), ("2021-400", "%Y-%j"), ("2019-W54", "%G-W%V")):
            self.write("t.csv", table(beyond))
            self.assert_refused(1, "is not a date", *FIT, "--half-life", "1", "--time-format", form)
        self.write("t.csv", table("2024-03-04 10:00 CST"))
        for form in ("%Y-%m-%d %H:%M %p", "%Y-%m-%d %I:%M", "%Y-W%V", "%Y-%M-%d", "%Y-%m %a", "%Y-%m-%d %Q"):
            self.assert_refused(2, "--time-format is", *FIT, "--half-life", "1", "--time-format", form)
        self.assert_refused(1, "is not a date", *FIT, "--half-life", "1", "--time-format", "%Y-%m-%d %H:%M %Z")

    def test_a_time_of_day_stays_within_the_clock(self) -> None:
        for end in ("2016-12-31T24:00", "2016-12-31T23:59:60", "2016-12-31T23:59:59.999999999999999999"):
            self.assert_one_half_life_apart(end, "2017-01-01T00:01", "1min")
        seconds = ("", "NaN", "61", "9" * 12, "9" * 18, str(2**63), str(2**64 + 5), "00." + "9" * 20)
        for clock in ("10:60:00", "25:00:00", "24:00:01", *(f"10:30:{part}" for part in seconds)):
            self.write("t.csv", table(f"2020-03-04T{clock}"))
            for flags in ((), ("--time-format", "%FT%T")):
                with self.subTest(clock, flags=flags):
                    self.assert_refused(1, "is not a date", *FIT, "--half-life", "1", *flags)

    def test_an_offset_has_a_sign_and_stays_within_the_clock(self) -> None:
        for noon in ("17:30+5:30", "17:30+0530", "11:00-1", "02:15 -09:45", "12:00-00:00", "11:30-00:30"):
            self.assert_one_half_life_apart(f"2020-03-04T{noon}", "2020-03-05", "12h")
        self.assert_one_half_life_apart("10 -02 2020-03-04", "00 Z 2020-03-05", "12h", "--time-format", "%H %z %F")
        for offset in ("-", "-x", "+", " 05", "+100", "+24", "-01:60", "+01:0", "+-1"):
            self.write("t.csv", table(f"2020-03-04T10:30:00{offset}"))
            for flags in ((), ("--time-format", "%FT%T %z"), ("--time-format", "%FT%T %%z")):
                with self.subTest(offset, flags=flags):
                    self.assert_refused(1, "is not a date", *FIT, "--half-life", "1", *flags)

    def test_the_fixed_form_is_read_as_its_format_would_read_it(self) -> None:
        draw = random.Random(1)
        times = [datetime(1900, 1, 1) + timedelta(seconds=draw.uniform(0, 5e9)) for _ in range(200)]
        rows = "x,y\n" + "".join(f"{time},{i}\n" for i, time in enumerate(times))
        self.assertEqual(
            self.fit(rows, "--features", "x").out, self.fit(rows, "--features", "x", "--time-format", "%F %T").out
        )

    def test_a_half_life_may_have_a_unit(self) -> None:
        for half_life in ("7", "7d", "1w", "168h", "10080min", "604800s", "1 week", "7 days"):
            self.assert_one_half_life_apart("2020-01-01", "2020-01-08", half_life)
        self.assert_one_half_life_apart("2020-01-01", "2024-01-01", "4y")

    def test_numbers_follow_the_tables_decimal_mark(self) -> None:
        self.assert_one_half_life_apart("-0,25", "2,25", "2.5")

    def test_a_format_settles_the_order_of_day_and_month(self) -> None:
        self.assert_one_half_life_apart("03/04/2020", "04/04/2020", "1", "--time-format", "%d/%m/%Y")
        self.assert_one_half_life_apart("03/04/2020", "04/04/2020", "31", "--time-format", "%m/%d/%Y")
        self.assert_one_half_life_apart("1357038000", "1357041600", "1h", "--time-format", "%s")

    def test_a_number_that_may_be_a_date_gets_a_warning(self) -> None:
        self.assertIn("if it is a date", self.fit(table("20200304"), "--time", "t", "--half-life", "9").err)

    def test_a_refusal_names_the_cause(self) -> None:
        cases = [
            (("03/04/2020",), ("7",), 't.csv:2: column "t" holds "03/04/2020", which does not start with the year'),
            (("2020-01-01", "03-04-20"), ("7",), "the order of day and month is ambiguous"),
            (("4.3.2020",), ("7",), "give --time-format"),
            (("2021-02-29",), ("7",), '"2021-02-29", which is not a date such as'),
            (("2020111",), ("7d",), "is a number, but dates are needed"),
            (("2020-01-01", "5"), ("7",), 't.csv:3: column "t" holds "5", which is a number, but dates are needed'),
            (("5", "2020-01-01"), ("7",), "is a date, but earlier times were numbers"),
            (("03/04/20",), ("7", "--time-format", "%d/%m/%Y"), "is not a date of the --time-format"),
        ]
        for times, flags, message in cases:
            with self.subTest(message):
                self.write("t.csv", table(*times))
                self.assert_refused(1, message, *FIT, "--half-life", *flags)

    def test_a_file_remembers_whether_its_times_are_dates(self) -> None:
        for name, times in (("dates", ["2020-01-01"]), ("numbers", ["5"]), ("neither", ["NA"])):
            self.fit(table(*times), "--time", "t", "--half-life", "7", "--save", name)
        self.assert_refused(1, "dates are needed", "update", "dates", "-", input=table("6").encode())
        self.assert_refused(1, "earlier times were numbers", "update", "numbers", "-", input=b"t,y\n2020-01-01,1\n")
        self.assert_refused(1, "differ in their times", "merge", "neither", "dates", "numbers", "--save", "m")
        self.assertIn("as of 2020-01-01\n", self.succeed("merge", "neither", "dates", "--save", "m").err)
        later = self.succeed("show", "m", "--as-of", "2020-01-08T01:00+01:00")
        self.assert_cells(later.rows[0], rows=0.5)
        updated = self.succeed("update", "neither", "-", input=table("2020-01-01 06:30").encode())
        self.assertIn("as of 2020-01-01T06:30:00Z\n", updated.err)


if __name__ == "__main__":
    main()
