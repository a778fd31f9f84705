"""Runs the benchmarks and prints their tables. A whole run also rewrites them in docs/performance.md, with a chart."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import gpu_targets
from cpu_details import backends_table, details
from cpu_targets import targets_table
from page import fill_region, paragraphs
from python_results import python_tables
from results import Results
from tuning import tuning_report

REPOSITORY = Path(__file__).resolve().parent.parent.parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--build", type=Path, help="run this build's benchmarks, and leave their JSON in it")
    source.add_argument("--results", type=Path, nargs="+", help="print the tables of earlier runs' JSON")
    parser.add_argument("--filter", help="run only the benchmarks that match, such as '^fit/.*x8/', and write no docs")
    parser.add_argument(
        "--python", type=Path, help="time the package too, in this Python, which has bench/python's peers"
    )
    parser.add_argument("--write", action="store_true", help="with --results, write the docs too")
    parser.add_argument("--docs", type=Path, default=REPOSITORY / "docs", help="the folder of performance.md")
    return parser.parse_args()


def commit() -> str:
    command = ["git", "-C", str(REPOSITORY), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def run_program(program: Path, pattern: str | None, output: Path) -> None:
    """The Python peers take part if this interpreter has their packages. Progress goes to standard error."""
    pythons = {f"MANYBAYES_BENCH_{name.upper()}": sys.executable for name in ("numpy", "torch") if installed(name)}
    command = [str(program), f"--benchmark_out={output}", f"--benchmark_context=commit={commit()}"]
    if pattern:
        command.append(f"--benchmark_filter=^machine/|{pattern}")
    status = subprocess.run(
        command, stdout=sys.stderr, env={**pythons, **blas_kernels(), **os.environ}, check=False
    ).returncode
    if status != 0:
        sys.exit(f"{program.name} failed with status {status}, so there is no report")


def blas_kernels() -> dict[str, str]:
    """On a processor newer than itself, OpenBLAS takes its oldest kernels, which would slow the peers fourfold."""
    flags = Path("/proc/cpuinfo").read_text(encoding="utf-8").split()
    return {"OPENBLAS_CORETYPE": "SkylakeX"} if "avx512vl" in flags else {}


def installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def run_build(build: Path, pattern: str | None, python: Path | None) -> Results:
    run = "filtered" if pattern else "whole"
    outputs = [build / f"bench-{run}-cpu.json"]
    run_program(build / "bin/manybayes_bench", pattern, outputs[0])
    if "cuda" in Results.read(outputs).context:
        outputs.append(build / f"bench-{run}-gpu.json")
        run_program(build / "bin/manybayes_gpu_bench", pattern, outputs[1])
    if python:
        outputs.append(build / f"bench-{run}-python.json")
        script: list[str | Path] = [
            python,
            "-B",
            REPOSITORY / "bench/python/measure.py",
            build / "bin/manybayes_bench",
            outputs[-1],
        ]
        if subprocess.run([*script, f"--filter={pattern or ''}"], stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("the Python benchmarks failed, so there is no report")
    return Results.read(outputs)


def regions(results: Results, *, measured_only: bool) -> dict[str, str]:
    """The text of each region of the page, which is empty if the results say nothing of it."""
    cpu_details = details(results)
    targets = targets_table(results, measured_only=measured_only)
    return {
        "cpu-targets": paragraphs(results.machine("cpu", "cpu"), targets) if cpu_details else "",
        "cpu-details": cpu_details,
        "backends": backends_table(results),
        "python": python_tables(results),
        "gpu": gpu_targets.gpu_table(results) if gpu_targets.measured(results) else "",
    }


def report(results: Results, *, measured_only: bool = False) -> str:
    return paragraphs(*regions(results, measured_only=measured_only).values(), tuning_report(results))


def write_docs(results: Results, docs: Path) -> None:
    """Regions that these results say nothing of keep what another machine measured."""
    if results.context["shrink"] != "1":
        sys.exit("MANYBAYES_BENCH_SHRINK was set, so these times are not for the docs")
    path = docs / "performance.md"
    page = fill_region(path.read_text(encoding="utf-8"), "gpu", gpu_targets.gpu_table(results), only_if_empty=True)
    for name, text in regions(results, measured_only=False).items():
        if text:
            page = fill_region(page, name, text)
    path.write_text(page, encoding="utf-8")
    if results.of("fit", "cpu") and results.of("predict", "cpu"):
        # Nothing else needs Matplotlib, which a GPU machine may lack.
        importlib.import_module("chart").draw(results, docs / "performance.svg")


def main() -> None:
    arguments = parse_arguments()
    if arguments.build:
        results = run_build(arguments.build, arguments.filter, arguments.python)
    else:
        results = Results.read(arguments.results)
    if not results.workloads:
        sys.exit("no workload ran; `manybayes_bench --benchmark_list_tests` lists them")
    print(report(results, measured_only=bool(arguments.filter)))
    if not arguments.filter and (arguments.build or arguments.write):
        write_docs(results, arguments.docs)
    if results.failures:
        sys.exit("\n".join(["These benchmarks failed, and have no time in the tables:", *results.failures]))


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(str(error))
