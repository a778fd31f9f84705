"""The command lines and the prior files in the manual and in --help work, and both tell of the same options."""

from __future__ import annotations

import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import COMMAND, CommandTest, main

sys.path.append(str(Path(__file__).resolve().parents[1] / "docs"))
from pages import ROOT, blocks, shows

MANUAL = ROOT / "docs" / "command.md"

# What has been released. Options may be added, and none may go.
TABLE = "--delimiter --decimal --encoding --time-format --backslash-escapes"
JOB = "--as-of --backend --threads --verify --level --output"
ADD = "--save-prior --variance-floor --batch-id --trust-times"
MODEL = (
    "--target --features --by --no-intercept --weights --counts --logit-offsets --family --prior --common-noise "
    "--half-life --time --keep-last-row --method --categories --trials --exposure --offset --missing"
)
HISTORY = f"{MODEL} --window-rows --window --keep --variance-floor --backend --threads --verify --level --output"
OPTIONS = {
    "fit": f"{MODEL} --save --formula --common {ADD} {TABLE} {JOB}",
    "predict": f"--quantile --keep --total-by {TABLE} {JOB}",
    "update": f"--keep-last-row --again --replace --changed-only {ADD} {TABLE} {JOB}",
    "merge": f"--save --again {ADD} {JOB}",
    "drop": f"--save-prior {TABLE} {JOB}",
    "show": f"--grouping --contrast --save-prior {JOB}",
    "population": "--contrast --variation --backend --threads --verify --level --output",
    "path": f"{HISTORY} {TABLE}",
    "backtest": f"--horizon --scores --save --quantile --batch-id --trust-times {HISTORY} {TABLE}",
    "info": "--backend --threads",
}


def command_lines(text: str) -> list[str]:
    return re.findall(r"^ *((?:.*\| )?manybayes .*)", text.replace("\\\n", ""), re.M)


class Examples(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        for table in ROOT.glob("examples/data/*.csv"):
            shutil.copy(table, self.folder)
        draw = random.Random(1)
        for name in ("east", "west"):
            rows = [
                f"s{row % 4},2024-12-{1 + row // 2:02},{draw.uniform(1, 3):.2f},{row % 3 // 2},{draw.randrange(50)}\n"
                for row in range(40)
            ]
            self.write(f"{name}.csv", "store,date,price,promoted,units\n" + "".join(rows))
        self.write("export.csv", "Filiale;Umsatz\r\nKöln;1.234,5\r\nKöln;980\r\n".encode("cp1252"))
        self.write("prior.json", next(blocks("json")).code)

    def run_lines(self, lines: list[str]) -> str:
        path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
        printed = ""
        for line in lines:
            words = ["bash", "-e", "-o", "pipefail", "-c", line]
            done = subprocess.run(
                words, cwd=self.folder, env={**os.environ, "PATH": path}, capture_output=True, check=False
            )
            self.assertEqual(done.returncode, 0, f"{line}\n{done.stderr.decode()}")
            self.assertTrue(done.stdout, line)
            printed += done.stdout.decode()
        return printed

    def test_every_command_line_in_the_manual_runs_and_prints_what_is_shown(self) -> None:
        examples = list(blocks("sh"))
        self.assertTrue(any(example.printed for example in examples))
        for example in examples:
            with self.subTest(example.place):
                lines = command_lines(example.code)
                self.assertEqual(len(lines), example.code.count("manybayes "))
                if example.printed is None:
                    self.run_lines(lines)
                else:
                    printed = self.run_lines([example.code])
                    self.assertTrue(shows(example.printed, printed), printed)

    def test_the_examples_in_the_help_run(self) -> None:
        lines = command_lines(self.run_command("--help").out)
        self.assertEqual(len(lines), 4)
        (prior,) = re.findall(r"\{.*\}", self.run_command("fit", "--help").out)
        self.run_lines(
            [*lines, f"manybayes fit sales.csv --target units --features price --prior {self.write('p.json', prior)}"]
        )


class Options(CommandTest):
    def test_the_help_and_the_manual_have_the_released_options_and_no_others(self) -> None:
        for subcommand, options in OPTIONS.items():
            listed = re.findall(r"^ +(--[a-z,-]+)", self.run_command(subcommand, "--help").out, re.M)
            self.assertEqual(set(",".join(listed).split(",")) - {"--help"}, set(options.split()), subcommand)
        tables = MANUAL.read_text(encoding="utf-8").split("## Options")[1].split("\n## ")[0].replace("--help", "")
        self.assertEqual(set(re.findall(r"--[a-z][a-z-]+", tables)), set(" ".join(OPTIONS.values()).split()))


if __name__ == "__main__":
    main()
