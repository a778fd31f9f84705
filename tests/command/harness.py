"""Runs the command as a user does. MANYBAYES_COMMAND and MANYBAYES_BACKEND say which, and on what."""

from __future__ import annotations

import csv
import io
import json
import math
import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMMAND = os.environ["MANYBAYES_COMMAND"]
BACKEND = os.environ["MANYBAYES_BACKEND"]
SKIPPED = 77

UNIT_PRIOR = {"mean": 0, "covariance": 1, "noise_variance": 1}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def column(self, name: str) -> list[str]:
        return [row[name] for row in self.rows]


class CommandTest(unittest.TestCase):
    """Each test has a folder of its own, which is where the command runs."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name: str, content: str | bytes) -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def prior(self, fields: dict[str, Any]) -> str:
        return self.write("prior.json", json.dumps(fields))

    def run_command(self, *words: str, **options: Any) -> Outcome:
        """`options` go to subprocess.run."""
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run([COMMAND, *words], cwd=self.folder, stderr=subprocess.PIPE, check=False, **options)
        return Outcome(done.returncode, (done.stdout or b"").decode(), done.stderr.decode())

    def succeed(self, *words: str, **options: Any) -> Outcome:
        outcome = self.run_command(*words, "--backend", BACKEND, **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome

    def fit(self, table: str | bytes, *words: str) -> Outcome:
        return self.succeed("fit", self.write("t.csv", table), "--target", "y", *words)

    def assert_refused(self, status: int, message: str, *words: str, **options: Any) -> None:
        outcome = self.run_command(*words, **options)
        self.assertEqual(outcome.status, status, outcome.err)
        self.assertIn(message, outcome.err)
        self.assertEqual(outcome.out, "")

    def assert_cells(self, row: dict[str, str], **expected: float | str) -> None:
        for name, value in expected.items():
            if isinstance(value, str):
                self.assertEqual(row[name], value, name)
            else:
                close = math.isclose(float(row[name]), value, rel_tol=1e-10, abs_tol=1e-12)
                self.assertTrue(close, f"{name} is {row[name]}, not {value}")

    def assert_same_results(self, got: Outcome, expected: Outcome, tolerance: float = 1e-9) -> None:
        self.assertEqual(len(got.rows), len(expected.rows))
        for row, right in zip(got.rows, expected.rows):
            self.assertEqual(list(row), list(right))
            for name in row:
                if row[name] != right[name]:
                    close = math.isclose(float(row[name]), float(right[name]), rel_tol=tolerance, abs_tol=tolerance)
                    self.assertTrue(close, f"{name} is {row[name]}, not {right[name]}")


def skip(reason: str) -> None:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def main() -> None:
    if BACKEND == "cuda":
        probe = subprocess.run([COMMAND, "info", "--backend", BACKEND], capture_output=True, text=True, check=False)
        # Only the real command may lack its backend, and it says so with status 1.
        if probe.returncode == 1 and Path(COMMAND).name == "manybayes":
            skip(probe.stderr.strip())
    unittest.main()
