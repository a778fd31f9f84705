"""The CPU backend's targets, each with its measured figure and its verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from page import NOT_MEASURED, table, verdict
from results import Results, Shape, Workload

Figures = Sequence[float]

TALLY_BYTES = 40
SCRATCH_BYTES_PER_CORE = 8 << 20
MIXED_PEERS = ("lme4", "glmmTMB")
BYTES_PER_ID = 16
SCATTER_LOOPS = ("scatter_rows", "scatter_models")


@dataclass
class Target:
    """Bounds `summary(figures)`, where a whole run gives `cases` figures. By default it bounds the worst of them."""

    name: str
    figures: Figures
    cases: int
    at_least: float | None = None
    at_most: float | None = None
    summary: Callable[[Figures], float] | None = None
    unit: str = "x"

    def row(self) -> list[str]:
        bound = f"at least {self.at_least:g}" if self.at_least is not None else f"at most {self.at_most:g}"
        if not self.figures:
            return [self.name, bound + self.unit, NOT_MEASURED, ""]
        judged = [self.summary(self.figures)] if self.summary else self.figures
        met = sum(map(self.allows, judged))
        shown = " to ".join(dict.fromkeys(f"{end(judged):.2f}" for end in (min, max)))
        result = verdict(met == len(judged))
        if 0 < met < len(judged):
            result += f" on {len(judged) - met} of {len(judged)}"
        if len(self.figures) < self.cases:
            result += f" (only {len(self.figures)} of {self.cases} ran)"
        return [self.name, bound + self.unit, shown + self.unit, result]

    def allows(self, figure: float) -> bool:
        return (self.at_least is None or figure >= self.at_least) and (self.at_most is None or figure <= self.at_most)


def leads(results: Results, kind: str) -> Figures:
    return [lead for workload in results.of(kind) if (lead := workload.lead()) is not None]


def ratios(results: Results, kind: str, contender: str, to: str) -> Figures:
    return [workload.ratio(contender, to) for workload in results.of(kind, contender, to)]


def year_ratios(results: Results) -> dict[Shape, float]:
    return {fit.shape: fit.ratio("year", "cpu") for fit in results.of("fit", "cpu", "year")}


def growth(results: Results, kind: str, counter: str) -> Figures:
    """A counter of each workload over that of the one with a tenth of its rows in all."""
    runs = results.of(kind, "cpu")
    return [
        large.counter("cpu", counter) / small.counter("cpu", counter)
        for small in runs
        for large in runs
        if large.shape.models * large.shape.rows == 10 * small.shape.models * small.shape.rows
    ]


def scatter_seconds(workload: Workload) -> float | None:
    """Of the better way to share the scatter loop among threads."""
    return min((workload.seconds(way) for way in SCATTER_LOOPS if workload.has(way)), default=None)


def state_bytes(shape: Shape) -> int:
    return shape.models * (TALLY_BYTES + 4 * (shape.features + 1) * (shape.features + 2))


def allowed_bytes(results: Results, kind: str, shape: Shape) -> float:
    grouping = BYTES_PER_ID * shape.models * shape.rows if kind == "scale_ids" else 0
    return 1.1 * state_bytes(shape) + SCRATCH_BYTES_PER_CORE * int(results.context["num_cpus"]) + grouping


def scaling_runs(results: Results) -> list[tuple[str, Workload]]:
    return [(kind, workload) for kind in ("scale", "scale_ids") for workload in results.of(kind, "cpu")]


def megabytes_a_second(command: Workload) -> float:
    return command.counter("cpu", "file_bytes") / command.seconds("cpu") / 1e6


def speed_targets(results: Results) -> Iterator[Target]:
    fits = leads(results, "fit")
    yield Target("Fit: speed over the best peer, each shape", fits, 12, at_least=1.2)
    yield Target("Fit: the same, geometric mean", fits, 12, at_least=2, summary=geometric_mean)
    floors = [workload.counter("cpu", "x_floor") for workload in results.of("fit", "cpu")]
    yield Target("Fit: time over the floor, geometric mean", floors, 12, at_most=1.5, summary=geometric_mean)
    by_id = [peer / fit.seconds("cpu") for fit in results.of("by_id", "cpu") if (peer := scatter_seconds(fit))]
    yield Target("Fit by unsorted id: speed over the scatter loop, each shape", by_id, 12, at_least=1)
    yield Target("The same, geometric mean", by_id, 12, at_least=1.5, summary=geometric_mean)
    unsorted = ratios(results, "by_id", "cpu", "sorted")
    yield Target("Its time over that on sorted rows, geometric mean", unsorted, 12, at_most=2, summary=geometric_mean)
    predictions = leads(results, "predict")
    yield Target("Predict: speed over the best peer, geometric mean", predictions, 15, 2, summary=geometric_mean)
    lone = [run.ratio("eigen", "cpu") for run in results.of("predict", "cpu", "eigen") if run.shape.rows == 1]
    yield Target("Predict, one query a model: speed over Eigen", lone, 5, at_least=1)
    yield Target("Updates by id: speed over `LLT::rankUpdate`", leads(results, "update"), 2, at_least=2)
    yield Target("Choose, then update: speed over the same loop in Eigen", leads(results, "bandit"), 2, at_least=2)

    years = year_ratios(results).items()
    narrow = [ratio for shape, ratio in years if shape.features <= 16]
    wider = [ratio for shape, ratio in years if shape.features > 16]
    yield Target("Every model fails the gate, up to 16 features: time over the easy case", narrow, 5, at_most=2.5)
    yield Target("The same, above 16 features", wider, 2, at_most=4)

    tail, zipf = (ratios(results, kind, "cpu", "separate") for kind in ("long_tail", "zipf"))
    yield Target("Long tail: time over separate uniform batches", tail, 1, at_most=1.3)
    yield Target("Zipf lengths: time over separate uniform batches", zipf, 1, at_most=1.3)
    wide = ratios(results, "wide", "lapack", "cpu")
    yield Target("256 and 1,024 features: speed over the LAPACK loop", wide, 2, at_least=0.8)
    shared = ratios(results, "shared", "repeated", "cpu")
    yield Target("Shared design: speed over repeating X", shared, 1, at_least=4)
    stepwise = ratios(results, "backtest", "stepwise", "cpu")
    yield Target("Backtest: speed over a `predict` and an `update` for each step", stepwise, 1, at_least=2)
    for kind, cases, most in ("backtest", 1, 4), ("leave_one_out", 1, 4), ("tune_ridge", 2, 15):
        floors = [workload.counter("cpu", "x_floor") for workload in results.of(kind, "cpu")]
        yield Target(f"`{kind}`: time over the floor", floors, cases, at_most=most)
    yield Target("`tune_ridge`, ten times the models: time", growth(results, "tune_ridge", "real_time"), 1, at_most=11)
    single = ratios(results, "single", "cpu", "eigen")
    yield Target("One model, one row: update and predict, time over Eigen's", single, 1, at_most=3)


def family_targets(results: Results) -> Iterator[Target]:
    for kind, most in ("logistic", 5), ("poisson", 3):
        name = f"{kind.title()} fit"
        newton = ratios(results, kind, "eigen", "laplace")
        yield Target(f"{name} by Laplace's method: speed over an Eigen Newton loop", newton, 2, at_least=2)
        default = ratios(results, kind, "cpu", "laplace")
        yield Target(f"{name} by the default method: time over Laplace's", default, 2, at_most=most)
    pools = results.of("logistic_pool", "cpu") + results.of("poisson_pool", "cpu")
    raced = results.of("logistic_pool", "cpu", *MIXED_PEERS) + results.of("poisson_pool", "cpu", *MIXED_PEERS)
    speeds = [min(pool.ratio(peer, "cpu") for peer in MIXED_PEERS) for pool in raced]
    yield Target(
        "Their pooled priors, of 10,000 models: speed over the better of lme4 and glmmTMB", speeds, 2, at_least=20
    )
    wide = [pool.seconds("cpu") for pool in pools if pool.shape.features == 50]
    yield Target("Those of 1,000 models with 100 rows and 50 features", wide, 2, at_most=5, unit=" s")


def upkeep_targets(results: Results) -> Iterator[Target]:
    for kind, name in ("merge", "Merge"), ("forget", "Forget, posteriors"), ("forget_summary", "Forget, summaries"):
        floors = [workload.counter("cpu", "x_floor") for workload in results.of(kind, "cpu")]
        yield Target(f"{name}: time over the floor", floors, 2, at_most=2.5)
    few = ratios(results, "few", "cpu", "thousand")
    yield Target("Calls on 16 models: time among a million over that among a thousand", few, 1, at_most=1.5)
    timed = ratios(results, "half_life", "cpu", "untimed")
    yield Target("Updates by id with a half-life: time over those without", timed, 1, at_most=2)
    single = ratios(results, "half_life_single", "cpu", "untimed")
    yield Target("The same for one model and one row, which also forgets", single, 1, at_most=6)


def resource_targets(results: Results) -> Iterator[Target]:
    steps = [workload.figures["cpu"] for workload in results.of("single", "cpu")]
    allocations = [step["step_allocations"] for step in steps if "step_allocations" in step]
    yield Target("One model, one row: allocations", allocations, 1, at_most=0, unit="")

    yield Target("Ten times the models or rows: time", growth(results, "scale", "real_time"), 2, at_most=11)
    yield Target("The same, by unsorted id", growth(results, "scale_ids", "real_time"), 2, at_most=12)
    million = [workload.seconds("cpu") for workload in results.of("pool", "cpu") if workload.shape.models == 10**6]
    yield Target("A pooled prior of a million models with 3 slopes", million, 1, at_most=10, unit=" s")
    wide = [workload.seconds("cpu") for workload in results.of("pool_wide", "cpu")]
    yield Target("A pooled prior of 1,000 models with 20 rows and 80 slopes", wide, 1, at_most=10, unit=" s")
    yield Target("A pooled prior of ten times the models: time", growth(results, "pool", "real_time"), 1, at_most=11)
    memory = [
        workload.counter("cpu", "extra_bytes") / allowed_bytes(results, kind, workload.shape)
        for kind, workload in scaling_runs(results)
    ]
    allowance = f"1.1x the state, {SCRATCH_BYTES_PER_CORE >> 20} MiB a core, and {BYTES_PER_ID} bytes a row with ids"
    yield Target(f"Memory beyond the inputs, over its allowance ({allowance})", memory, 6, at_most=1)

    large = [workload for workload in results.of("command", "cpu") if workload.counter("cpu", "file_bytes") >= 5e8]
    yield Target("The command on a 1 GB CSV", list(map(megabytes_a_second, large)), 1, at_least=100, unit=" MB/s")
    peaks = growth(results, "command", "peak_bytes")
    yield Target("The command's peak memory with ten times the rows", peaks, 1, at_most=1.1)
    pooled = [workload.seconds("cpu") for workload in results.of("command_pooled", "cpu")]
    yield Target("The command with the pooled prior, on 49,130 rows of 578 groups", pooled, 1, at_most=0.25, unit=" s")
    rows = [run.seconds("cpu") / run.counter("cpu", "fit_seconds") for run in results.of("command_update", "cpu")]
    yield Target("The command's update of a million keys by one row, over their fit", rows, 1, at_most=0.2)


def targets_table(results: Results, *, measured_only: bool = False) -> str:
    targets = [*speed_targets(results), *family_targets(results), *upkeep_targets(results), *resource_targets(results)]
    rows = (target.row() for target in targets if target.figures or not measured_only)
    return table(["Workload", "Target", "Measured", "Result"], rows)
