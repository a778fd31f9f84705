"""Tests and times manybayes on this machine's GPU, and writes summary.md and details.tar.gz to FOLDER.

The machine needs x86-64 Linux no older than the one that built the bundle, a driver for that CUDA, Bash and Python 3.9.
Some stages need more, which is looked for on the path, in pip's packages and in CUDA_HOME or /usr/local/cuda:

  cuBLAS and cuSOLVER       for the conformance tests, shared designs, wide models and the composed peers
  compute-sanitizer, ncu    for the stages sanitizers, memcheck and profile
  for the stage python      Python 3.11 with its headers and NumPy, a C++20 compiler, and PyTorch, CuPy or JAX
  for the stage huge        11 GB on the host and on the device

Each stage may take a share of the time that is left, so one that hangs cannot starve the rest. The last four run only
as time allows. Both files are renewed after each stage.

Exits with 0 if all passed, 1 if something failed, 2 on bad usage, 3 if there is no GPU, and 4 if nothing failed but
something was skipped or unfinished.
"""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import suites
import timings
from environment import environment
from flights import fit_flights
from profiler import profile_kernels
from python_package import pass_device_arrays
from summary import NO_GPU, Record, Verdict, verdict_on, write_results
from visit import CONTENTS, Line, NotListedError, Outcome, Visit


class Stage(NamedTuple):
    name: str
    run: Callable[[Visit], list[Line]]
    weight: int
    """It may take this share of the time that is left, against the weights of the stages that follow."""
    spare: bool = False


STAGES = (
    Stage("suites", suites.run_suites, 120),
    Stage("targets", timings.time_targets, 330),
    Stage("command", fit_flights, 15),
    Stage("sanitizers", suites.sanitize_subset, 55),
    Stage("tuning", timings.time_settings, 45),
    Stage("profile", profile_kernels, 35),
    Stage("python", pass_device_arrays, 40),
    Stage("huge", suites.run_huge, 25),
    Stage("other-jobs", timings.time_other_jobs, 8, spare=True),
    Stage("backends", timings.time_backends, 8, spare=True),
    Stage("memcheck", suites.memcheck_the_rest, 8, spare=True),
    Stage("torch", timings.time_torch, 8, spare=True),
)


def parse_arguments() -> argparse.Namespace:
    names = [stage.name for stage in STAGES]
    parser = argparse.ArgumentParser(prog="run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", default="results", help="default: results")
    parser.add_argument("--stage", action="append", choices=names, help="run only this stage; may be repeated")
    parser.add_argument("--only", metavar="REGEX", default="", help="run only the suites and workloads that match")
    # With unpacking before and the summary after, that is under eight minutes.
    parser.add_argument("--seconds", type=float, default=460, help="the time for all stages; default: %(default)s")
    parser.add_argument(
        "--patience", type=float, default=30, help="a benchmark hangs if it is silent this long; default: %(default)s"
    )
    arguments = parser.parse_args()
    try:
        arguments.only = re.compile(arguments.only)
        arguments.folder.mkdir(parents=True, exist_ok=True)
    except (re.error, OSError) as error:
        parser.error(str(error))
    return arguments


def find_device(visit: Visit) -> Line:
    visit.run("nvidia-smi", ["nvidia-smi"])
    ended = visit.run("manybayes info", ["manybayes", "info", "--backend", "cuda"])
    if hardware := re.search(r"^hardware: (.*)", ended.output, re.MULTILINE):
        return ended.line("the GPU", hardware[1])
    line = ended.line("the GPU")
    return line._replace(outcome=Outcome.SKIPPED) if "Context::cuda: " in ended.output else line


def heading_for(device: Line) -> str:
    heading = f"# manybayes {(CONTENTS / 'commit').read_text().strip()}"
    if device.outcome is Outcome.PASSED:
        heading += f" on {device.detail}"
    if os.environ.get("MANYBAYES_BENCH_SHRINK", "") not in ("", "1"):
        heading += "\n\n**MANYBAYES_BENCH_SHRINK was set, so the times and winners below mean nothing.**"
    return heading


def lines_of(stage: Stage, visit: Visit) -> list[Line]:
    try:
        return stage.run(visit)
    except NotListedError as error:
        return [error.line]
    except Exception as error:  # The card's time is too scarce to lose to a fault of the runner's own.
        log = visit.new_file(stage.name, ".log")
        log.write_text(traceback.format_exc())
        return [Line("the runner", Outcome.FAILED, repr(error), log.name)]


def main() -> int:
    arguments = parse_arguments()
    start = time.monotonic()
    end = start + arguments.seconds
    visit = Visit(CONTENTS / "details", environment(), arguments.only, arguments.patience, deadline=end)
    visit.details.mkdir()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(visit, "interrupted", True))

    device = find_device(visit)
    heading = heading_for(device)
    records = [Record("device", time.monotonic() - start, [device])]
    stages = [stage for stage in STAGES if not arguments.stage or stage.name in arguments.stage]
    for place, stage in enumerate(stages if device.outcome is Outcome.PASSED else []):
        # In case this process is killed.
        write_results(arguments.folder, visit, heading, records, Verdict(4, f"INCOMPLETE: cut off in {stage.name}."))
        start = time.monotonic()
        visit.deadline = start + (end - start) * stage.weight / sum(later.weight for later in stages[place:])
        lines = lines_of(stage, visit)
        records.append(Record(stage.name, time.monotonic() - start, lines, stage.spare))
        print(f"{stage.name:<12}{records[-1].seconds:4.0f} s  {records[-1].tally()}", flush=True)

    verdict = NO_GPU if device.outcome is Outcome.SKIPPED else verdict_on(records)
    print(f"\n{write_results(arguments.folder, visit, heading, records, verdict)}", end="")
    return verdict.status


if __name__ == "__main__":
    sys.exit(main())
