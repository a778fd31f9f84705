"""Real tables and NIST's certified values, which are kept outside the repository, in MANYBAYES_SHARED_DIR."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import BACKEND, COMMAND, CommandTest, main, skip

SHARED = Path(os.environ.get("MANYBAYES_SHARED_DIR", "")).resolve()
CASES = SHARED / "cases"


class PublicData(CommandTest):
    def assert_right(self, cases: str) -> None:
        check = [sys.executable, str(CASES / "check.py"), COMMAND, str(CASES / cases), "--backend", BACKEND]
        done = subprocess.run(check, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"^([1-9]\d*) of \1 right")

    def test_every_conjugate_case_has_its_right_answer(self) -> None:
        self.assert_right("conjugate.json")

    def test_every_pooled_case_has_its_right_answer(self) -> None:
        self.assert_right("common-noise.json")

    def test_every_case_of_a_family_is_near_its_exact_posterior(self) -> None:
        self.assert_right("families.json")

    def test_every_case_of_laplaces_method_has_its_right_answer(self) -> None:
        self.assert_right("laplace.json")

    def test_every_mixed_model_is_near_that_of_lme4(self) -> None:
        check = [sys.executable, str(CASES / "population.py"), COMMAND, str(CASES / "mixed.json")]
        done = subprocess.run(check, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_the_linear_mixed_models_equal_those_of_lme4_by_its_own_method(self) -> None:
        cases = [case for case in json.loads((CASES / "mixed.json").read_text()) if "--common-noise" in case["fit"]]
        self.assertGreater(len(cases), 5)
        for case in cases:
            self.succeed("fit", str(CASES / case["file"]), *case["fit"], "--method", "reml", "--save", "m")
            for row in self.succeed("population", "m").rows:
                for name, value in case["terms"][row["term"]].items():
                    self.assertAlmostEqual(float(row[name]) / value, 1, delta=1e-4, msg=case["name"])

    def test_the_aircraft_are_fitted_and_verified_and_the_skipped_rows_reported(self) -> None:
        table = SHARED / "data" / "nycflights.csv"
        with table.open(newline="") as file:
            rows = list(csv.DictReader(file))
        flights = [row for row in rows if row["tailnum"]]
        missing = sum(any(row[name] in ("", "NA") for name in ("arr_delay", "dep_delay")) for row in flights)
        options = ("--by", "tailnum", "--target", "arr_delay", "--features", "dep_delay,distance", "--prior", "flat")
        outcome = self.succeed("fit", str(table), *options, "--verify")
        self.assertEqual(len(outcome.rows), 578)
        self.assertEqual(sum(map(int, outcome.column("rows"))), len(flights) - missing)
        self.assertIn(f"skipped {missing} rows with a missing cell", outcome.err)
        self.assertIn(f"skipped {len(rows) - len(flights)} rows with an empty key", outcome.err)
        self.assertIn(f"verified {BACKEND} against the reference", outcome.err)


if __name__ == "__main__":
    if not (CASES / "conjugate.json").exists():
        skip("MANYBAYES_SHARED_DIR does not name the folder of public data")
    main()
