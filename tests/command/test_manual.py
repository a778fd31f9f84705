"""The command lines and the prior files in the manual and in --help work, and both tell of the same options."""

from __future__ import annotations

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from harness import COMMAND, CommandTest, main

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ROOT / "docs" / "command.md"

# What has been released. Options may be added, and none may go.
TABLE = "--delimiter --decimal --encoding --time-format --backslash-escapes"
JOB = "--as-of --backend --threads --verify --level --output"
ADD = "--save-prior --variance-floor --batch-id --trust-times"
OPTIONS = {
    "fit": "--target --features --by --no-intercept --weights --counts --logit-offsets --family --prior --common-noise "
    f"--half-life --time --save --keep-last-row --method --categories --trials --exposure --offset --missing "
    "--formula --common "
    f"{ADD} {TABLE} {JOB}",
    "predict": f"--quantile --keep --total-by {TABLE} {JOB}",
    "update": f"--keep-last-row --again --replace --changed-only {ADD} {TABLE} {JOB}",
    "merge": f"--save --again {ADD} {JOB}",
    "drop": f"--save-prior {TABLE} {JOB}",
    "show": f"--grouping --contrast --save-prior {JOB}",
    "population": "--contrast --variation --backend --threads --verify --level --output",
    "info": "--backend --threads",
}


def blocks(page: Path, language: str) -> str:
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


def command_lines(text: str) -> list[str]:
    return re.findall(r"^ *((?:.*\| )?manybayes .*)", text.replace("\\\n", ""), re.M)


class Examples(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(ROOT / "examples" / "data", self.folder, dirs_exist_ok=True)
        draw = random.Random(1)
        for name in ("east", "west"):
            rows = [
                f"s{row % 4},2024-12-{1 + row // 2:02},{draw.uniform(1, 3):.2f},{row % 3 // 2},{draw.randrange(50)}\n"
                for row in range(40)
            ]
            self.write(f"{name}.csv", "store,date,price,promoted,units\n" + "".join(rows))
        clicks = [f"u{row % 4},{draw.uniform(1, 3):.2f},{draw.randrange(2)}\n" for row in range(40)]
        self.write("clicks.csv", "user,price,clicked\n" + "".join(clicks))
        self.write("export.csv", "Filiale;Umsatz\r\nKöln;1.234,5\r\nKöln;980\r\n".encode("cp1252"))
        self.write("prior.json", blocks(MANUAL, "json"))

    def run_lines(self, lines: list[str]) -> None:
        path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
        for line in lines:
            words = ["bash", "-o", "pipefail", "-c", line]
            done = subprocess.run(
                words, cwd=self.folder, env={**os.environ, "PATH": path}, capture_output=True, check=False
            )
            self.assertEqual(done.returncode, 0, f"{line}\n{done.stderr.decode()}")
            self.assertNotEqual(done.stdout, b"", line)

    def test_every_command_line_in_the_manual_runs(self) -> None:
        pages = [ROOT / "README.md", *sorted(MANUAL.parent.glob("*.md"))]
        found = {page: command_lines(blocks(page, "sh")) for page in pages}
        self.assertGreaterEqual(len(found[pages[0]]), 1)
        self.assertEqual(len(found[MANUAL]), blocks(MANUAL, "sh").count("manybayes "))
        for page, lines in found.items():
            with self.subTest(page.name):
                self.run_lines(lines)

    def test_the_examples_in_the_help_run(self) -> None:
        lines = command_lines(self.run_command("--help").out)
        self.assertEqual(len(lines), 3)
        (prior,) = re.findall(r"\{.*\}", self.run_command("fit", "--help").out)
        self.run_lines(
            [*lines, f"manybayes fit sales.csv --target units --features price --prior {self.write('p.json', prior)}"]
        )


class Options(CommandTest):
    def test_the_help_and_the_manual_have_the_released_options_and_no_others(self) -> None:
        for subcommand, options in OPTIONS.items():
            listed = re.findall(r"^ +(--[a-z,-]+)", self.run_command(subcommand, "--help").out, re.M)
            self.assertEqual(set(",".join(listed).split(",")) - {"--help"}, set(options.split()), subcommand)
        tables = MANUAL.read_text(encoding="utf-8").split("## Options")[1].split("\n## ")[0]
        self.assertEqual(set(re.findall(r"--[a-z][a-z-]+", tables)), set(" ".join(OPTIONS.values()).split()))


if __name__ == "__main__":
    main()
