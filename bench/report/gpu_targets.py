"""The CUDA backend's targets. A row with no result says so."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from page import NOT_MEASURED, milliseconds, paragraphs, table, verdict
from results import Results, Shape, Workload


class Goal(NamedTuple):
    floor_share: float
    over_composed: float | None


FIT_GOALS = {
    Shape(1_000_000, 32, 4): Goal(0.80, 10),
    Shape(262_144, 64, 8): Goal(0.80, 6),
    Shape(131_072, 128, 16): Goal(0.70, 4),
    Shape(32_768, 256, 32): Goal(0.70, 3),
    Shape(8_192, 512, 64): Goal(0.50, 2),
    Shape(1_024, 1_024, 128): Goal(0.35, 1.3),
}

OTHER_GOALS = [
    ("gpu_predict", "Predict", "up to 32 features", Goal(0.60, 3)),
    ("gpu_update", "Updates by id", "up to 32 features", Goal(0.60, 3)),
    ("gpu_host", "Fit from host memory (the floor is the copy)", "any", Goal(0.85, None)),
]

# These are listed only once they have been measured.
WITHOUT_GOALS = {
    "gpu_sample": "Sample (the rows are draws)",
    "gpu_choose": "Thompson choosing (the rows are candidates)",
}

# What each type of row adds to a workload's kind.
ROW_TYPES = {"float64": "", "float32": "32"}


def row(name: str, shape: str, goal: Goal, workload: Workload | None) -> list[str]:
    target = f"{goal.floor_share:.0%}" + (f"; {goal.over_composed:g}x" if goal.over_composed else "")
    if workload is None:
        return [name, shape, target, "", "", "", "", NOT_MEASURED]
    share = 1 / workload.counter("cuda", "x_floor")
    over = {peer: workload.ratio(peer, "cuda") for peer in ("composed", "torch") if workload.has(peer)}
    if goal.over_composed and "composed" not in over:
        result = f"peer {NOT_MEASURED}"
    else:
        ahead = not goal.over_composed or over["composed"] >= goal.over_composed
        result = verdict(ahead and share >= goal.floor_share)
    leads = [f"{over[peer]:.2f}x" if peer in over else "" for peer in ("composed", "torch")]
    return [name, str(workload.shape), target, milliseconds(workload.seconds("cuda")), f"{share:.0%}", *leads, result]


def rows(results: Results) -> Iterator[list[str]]:
    for row_type, suffix in ROW_TYPES.items():
        by_features = {workload.shape.features: workload for workload in results.of(f"gpu_fit{suffix}", "cuda")}
        for shape, goal in FIT_GOALS.items():
            yield row(f"Fit, {row_type} rows", str(shape), goal, by_features.get(shape.features))
    for (kind, job, shapes, goal), (row_type, suffix) in product(OTHER_GOALS, ROW_TYPES.items()):
        name = f"{job}, {row_type} rows"
        workloads = results.of(kind + suffix, "cuda")
        yield from (row(name, shapes, goal, workload) for workload in workloads)
        if not workloads:
            yield row(name, shapes, goal, None)
    for kind, name in WITHOUT_GOALS.items():
        for workload in results.of(kind, "cuda"):
            share = f"{1 / workload.counter('cuda', 'x_floor'):.0%}"
            yield [name, str(workload.shape), "none", milliseconds(workload.seconds("cuda")), share, "", "", ""]


def measured(results: Results) -> bool:
    return any(kind.startswith("gpu_") for kind in results.workloads)


def logistic_table(results: Results) -> str:
    fits = results.of("gpu_logistic", "cuda", "cpu")
    times = ([str(fit.shape), *(milliseconds(fit.seconds(side)) for side in ("cuda", "cpu"))] for fit in fits)
    return table(["models x rows x features", "cuda", "cpu"], times, "Logistic fits, in milliseconds:")


def gpu_table(results: Results) -> str:
    header = [
        "Workload",
        "models x rows x features",
        "Target on an H100: share of the floor; over the composed peer",
        "ms",
        "Share of the floor",
        "Over the composed peer",
        "Over PyTorch",
        "Result",
    ]
    machine = results.machine("cuda", "gpu") if measured(results) else ""
    return paragraphs(machine, table(header, rows(results)), logistic_table(results))
