"""Times the command on mixed models, beside lme4 and GPBoost where they are installed.

python bench/mixed.py PATH/TO/manybayes [REGEX]

Ours is the whole command: reading the CSV file, the fit, and printing every group with its standard errors. A peer's is
its fit alone, of a table in memory. All maximise the restricted likelihood, and must agree on the slope.
MANYBAYES_BENCH_RSCRIPT names R's Rscript.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LME4 = """
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], colClasses = c("factor", "factor", "numeric", "numeric"))
control <- lme4::lmerControl(calc.derivs = FALSE)
seconds <- system.time(fit <- lme4::lmer(as.formula(arguments[2]), rows, control = control))
cat(seconds[["elapsed"]], sum(seconds[1:2]), lme4::fixef(fit)[["x"]])
"""
GPBOOST = """
import sys, time, gpboost, numpy as np
rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
start = time.perf_counter(), time.process_time()
model = gpboost.GPModel(group_data=rows[:, :2].astype(int).copy(), likelihood="gaussian")
model.fit(y=rows[:, 3].copy(), X=np.column_stack([np.ones(len(rows)), rows[:, 2]]))
print(time.perf_counter() - start[0], time.process_time() - start[1], np.ravel(model.get_coef())[1])
"""
SLOPES, CROSSED = "y ~ x + (x | a)", "y ~ x + (1 | a) + (1 | b)"
PATIENCE = 90
"""The seconds that a peer may take."""


@dataclass(frozen=True)
class Workload:
    name: str
    formula: str
    rows: int
    levels: tuple[int, int]
    target: str
    peers: bool = True


WORKLOADS = (
    Workload("slopes", SLOPES, 10**6, (10**4, 1), "30 times lme4"),
    Workload("slopes, ten times as many", SLOPES, 10**7, (10**5, 1), "13 times the line above", peers=False),
    Workload("slopes and dummies", f"{SLOPES} + factor(b)", 10**6, (10**4, 121), "10 times lme4"),
    Workload("crossed", CROSSED, 10**5, (3000, 1000), "3 times lme4, and ahead of GPBoost"),
    Workload("large and crossed", CROSSED, 10**7, (10**5, 10**4), "120 s and 4 GB", peers=False),
)


def write_table(workload: Workload, path: Path) -> None:
    random = np.random.default_rng(1)
    levels, shocks = (random.normal(0, sd, n) for sd, n in zip((0.8, 0.5), workload.levels, strict=True))
    slopes = random.normal(0, 0 if workload.formula == CROSSED else 0.3, len(levels))
    with path.open("w") as file:
        file.write("a,b,x,y\n")
        for _ in range(workload.rows // 10**5):
            a, b = (random.integers(count, size=10**5) for count in workload.levels)
            x = random.normal(size=len(a))
            y = 2 + levels[a] + shocks[b] + (slopes[a] - 1) * x + random.normal(size=len(a))
            file.writelines(map("{},{},{:.4f},{:.4f}\n".format, *(column.tolist() for column in (a, b, x, y))))


def ours(command: str, workload: Workload, table: Path) -> tuple[float, float, float, float]:
    """The seconds by the clock and of the processors, the gigabytes, and the mean of the groups' slopes."""
    words = [command, "fit", str(table), "--formula", workload.formula, "--method", "reml", "--backend", "cpu"]
    results = table.with_name("results.csv")
    with results.open("w") as out:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=out, stderr=subprocess.PIPE, text=True)
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0 or "warning" in said:
        sys.exit(f"{workload.name}: {said}")
    slope = np.loadtxt(results, delimiter=",", skiprows=1, usecols=5).mean()
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, float(slope)


def peer(words: list[str], slope: float) -> str:
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=True, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        return f"stopped after {PATIENCE}"
    except (OSError, subprocess.CalledProcessError):
        return "not run"
    seconds, processors, theirs = map(float, done.stdout.split()[-3:])
    return f"{seconds:.2f} ({processors:.2f})" + ("" if abs(theirs - slope) < 1e-3 else ", but it disagrees")


def main(command: str, pattern: str = "") -> None:
    rscript = os.environ.get("MANYBAYES_BENCH_RSCRIPT", "Rscript")
    chosen = [workload for workload in WORKLOADS if re.search(pattern, f"mixed/{workload.name}")]
    if chosen:
        print("| Workload | Rows | Levels | Seconds (of CPU) | GB | lme4 | GPBoost | Target |\n" + "|---" * 8 + "|")
    for workload in chosen:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "table.csv"
            write_table(workload, table)
            seconds, processors, memory, slope = min(
                ours(command, workload, table) for _ in range(3 if workload.peers else 1)
            )
            lme4 = peer([rscript, "-e", LME4, str(table), workload.formula], slope) if workload.peers else ""
            crossed = workload.peers and workload.formula == CROSSED
            gpboost = peer([sys.executable, "-c", GPBOOST, str(table)], slope) if crossed else ""
        levels = " by ".join(f"{count:,}" for count in workload.levels if count > 1)
        cells = workload.name, f"{workload.rows:,}", levels, f"{seconds:.2f} ({processors:.2f})", f"{memory:.2f}"
        print("|", " | ".join((*cells, lme4, gpboost, workload.target)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
