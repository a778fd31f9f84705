"""Runs every linter on the repository's files, or on some of them. `./dev lint` installs the tools and calls this."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import tidy_commands

CXX_SOURCES = {".c", ".cpp", ".cu"}
CXX_HEADERS = {".hpp", ".cuh", ".h"}


def repository_files(paths: list[str]) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.run(listing, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")
    return sorted({Path(name) for name in names if Path(name).is_file()})


def is_shell_script(file: Path) -> bool:
    return file.suffix == ".sh" or (not file.suffix and file.read_bytes().startswith(b"#!/usr/bin/env bash"))


def is_python_test(file: Path) -> bool:
    return "tests" in file.parts or file.name.startswith("test_")


def lint_commands(files: list[Path], build: Path, clang_tidy: str, interpreter: str) -> list[list[str]]:
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    tools = [
        (["clang-format-14", "--dry-run", "--Werror"], [f for f in files if f.suffix in CXX_SOURCES | CXX_HEADERS]),
        (["ruff", "check", "--no-cache"], python),
        (["ruff", "format", "--check", "--no-cache"], python),
        (["mypy", "--python-executable", interpreter], [file for file in python if not is_python_test(file)]),
        (["shellcheck", "--external-sources"], [file for file in files if is_shell_script(file)]),
    ]
    commands = [[*tool, *map(str, subjects)] for tool, subjects in tools if subjects]
    return commands + tidy_commands(clang_tidy, build, [file for file in files if file.suffix in CXX_SOURCES])


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{command[0]} failed:\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a configured build folder")
    parser.add_argument("--clang-tidy", default="clang-tidy")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has what the package imports")
    parser.add_argument("paths", nargs="*", help="files or folders; by default, all")
    arguments = parser.parse_args()

    files = repository_files(arguments.paths)
    if not files:
        parser.error(f"the repository has no files in {' '.join(arguments.paths)}")
    commands = lint_commands(files, arguments.build, arguments.clang_tidy, arguments.python)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, commands)).count(False)
    print(f"lint: {len(commands) - failures} of {len(commands)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
