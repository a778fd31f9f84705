"""The times behind the CPU targets, shape by shape, and the backends side by side."""

from __future__ import annotations

from collections.abc import Iterable

from cpu_targets import allowed_bytes, megabytes_a_second, scaling_runs, scatter_seconds, state_bytes, year_ratios
from page import NOT_MEASURED, milliseconds, paragraphs, table
from results import PEERS, Results, Shape, Workload

SHAPE = "models x rows x features"
QUERIES = "models x queries x features"
DRAWS = "models x draws x features"
CANDIDATES = "requests x candidates x features"
FAMILIES = ("logistic", "poisson")


def time_of(workload: Workload, contender: str) -> str:
    return milliseconds(workload.seconds(contender)) if workload.has(contender) else ""


def times(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.2f}x"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f}"


def by_features(workloads: Iterable[Workload]) -> list[Workload]:
    return sorted(workloads, key=lambda workload: (workload.shape.features, -workload.shape.rows))


def peer_table(title: str, shape: str, workloads: list[Workload]) -> str:
    peers = [peer for peer in PEERS if any(workload.has(peer) for workload in workloads)]
    lead = ["Over the best peer"] if peers else []
    header = [shape, "Floor", "manybayes", *map(PEERS.__getitem__, peers), "Over the floor", *lead]
    rows = (
        [
            str(workload.shape),
            milliseconds(workload.floor_seconds("cpu")),
            *(time_of(workload, contender) for contender in ("cpu", *peers)),
            times(workload.counter("cpu", "x_floor")),
            *([times(workload.lead())] if peers else []),
        ]
        for workload in workloads
    )
    return table(header, rows, title)


def by_id_table(results: Results) -> str:
    def cell(fit: Workload | None) -> str:
        if fit is None:
            return ""
        peer = scatter_seconds(fit)
        return "/".join([time_of(fit, "cpu"), milliseconds(peer) if peer else "", time_of(fit, "sorted")])

    fits = {fit.shape: fit for fit in results.of("by_id", "cpu")}
    features = sorted({shape.features for shape in fits})
    rows = (
        [f"{models:,}×{length:,}", *(cell(fits.get(Shape(models, length, each))) for each in features)]
        for models, length in sorted({(shape.models, shape.rows) for shape in fits})
    )
    title = "Fit by unsorted id, in milliseconds, as manybayes/the scatter loop/manybayes on sorted rows:"
    return table(["models x rows", *(f"{each} features" for each in features)], rows, title)


def variants_table(results: Results) -> str:
    years = year_ratios(results)
    fits = results.of("fit", "cpu")
    halved = {fit.shape: fit.ratio("float32_state", "cpu") for fit in fits if fit.has("float32_state")}
    shapes = [fit.shape for fit in by_features(fits) if fit.shape in years or fit.shape in halved]
    rows = ([str(shape), times(years.get(shape)), times(halved.get(shape))] for shape in shapes)
    return table([SHAPE, "Every model fails the gate", "float32 state"], rows, "Time over that of the plain fit:")


def baselines_table(results: Results) -> str:
    cases = [
        ("long_tail", "Long tail", "separate", "uniform batches"),
        ("zipf", "Zipf lengths", "separate", "uniform batches"),
        ("shared", "Shared design", "repeated", "repeating X"),
        ("single", "One model: update and predict, a row at a time", "eigen", "Eigen"),
    ]
    rows = (
        [name, str(workload.shape), time_of(workload, "cpu"), against, time_of(workload, baseline)]
        for kind, name, baseline, against in cases
        for workload in results.of(kind, "cpu")
    )
    title = "Other workloads, in milliseconds. Where lengths differ, the rows are their mean."
    return table(["Workload", SHAPE, "manybayes", "Against", "Its time"], rows, title)


def evidence_table(results: Results) -> str:
    rows = (
        [
            f"`{kind}`",
            str(workload.shape),
            milliseconds(workload.floor_seconds("cpu")),
            time_of(workload, "cpu"),
            times(workload.counter("cpu", "x_floor")),
        ]
        for kind in ("backtest", "leave_one_out", "tune_ridge", "decide")
        for workload in results.of(kind, "cpu")
    )
    title = "Held-out predictions, ridge priors and decisions, in milliseconds:"
    return table(["Call", SHAPE, "Floor", "manybayes", "Over the floor"], rows, title)


def families_table(results: Results) -> str:
    methods = {"cpu": "Default method", "laplace": "Laplace's", "eigen": "Eigen's Newton loop"}
    rows = (
        [family, str(workload.shape), *(time_of(workload, method) for method in methods)]
        for family in FAMILIES
        for workload in results.of(family)
    )
    return table(["Family", SHAPE, *methods.values()], rows, "Fits that iterate, in milliseconds:")


def family_pools_table(results: Results) -> str:
    rows = (
        [
            family,
            str(workload.shape),
            f"{workload.counter('cpu', 'steps'):.0f}",
            *(time_of(workload, contender) for contender in ("cpu", "lme4", "glmmTMB")),
        ]
        for family in FAMILIES
        for workload in results.of(f"{family}_pool", "cpu")
    )
    heads = ["Family", SHAPE, "Steps", "manybayes", "lme4", "glmmTMB"]
    return table(heads, rows, "Learning their pooled prior, and fitting under it, in milliseconds:")


def logistic_table(results: Results) -> str:
    methods = {"plug_in": "Plug-in", "cpu": "Averaged", "wide": "Averaged, logit sd near 50", "draws": "100 draws"}
    workloads = results.of("logistic_predict")
    rows = ([str(workload.shape), *(time_of(workload, method) for method in methods)] for workload in workloads)
    return table([QUERIES, *methods.values()], rows, "Logistic predictions with variance, in milliseconds:")


def scaling_table(results: Results) -> str:
    rows = (
        [
            str(workload.shape),
            "by id" if kind == "scale_ids" else "uniform",
            time_of(workload, "cpu"),
            megabytes(state_bytes(workload.shape)),
            megabytes(workload.counter("cpu", "extra_bytes")),
            megabytes(allowed_bytes(results, kind, workload.shape)),
        ]
        for kind, workload in scaling_runs(results)
    )
    header = [SHAPE, "Rows come", "Fit, ms", "State, MB", "Peak beyond the inputs, MB", "Allowance, MB"]
    return table(header, rows, "Growth:")


def command_table(results: Results) -> str:
    rows = (
        [
            str(workload.shape),
            megabytes(workload.counter("cpu", "file_bytes")),
            f"{megabytes_a_second(workload):,.0f}",
            megabytes(workload.counter("cpu", "peak_bytes")),
        ]
        for workload in results.of("command", "cpu")
    )
    return table([SHAPE, "File, MB", "MB/s", "Peak memory, MB"], rows, "`manybayes fit` on a CSV in the page cache:")


def details(results: Results) -> str:
    fits = by_features(results.of("fit", "cpu") + results.of("wide", "cpu"))
    return paragraphs(
        peer_table("Fit with means and evidence, in milliseconds:", SHAPE, fits),
        by_id_table(results),
        peer_table("Predict with variance, in milliseconds:", QUERIES, results.of("predict", "cpu")),
        peer_table("Single-row updates by unsorted id, in milliseconds:", SHAPE, results.of("update", "cpu")),
        peer_table("Sampling coefficients, in milliseconds:", DRAWS, results.of("sample", "cpu")),
        peer_table("Thompson choosing, in milliseconds:", CANDIDATES, results.of("choose", "cpu")),
        peer_table("The same, then updating with the row chosen:", CANDIDATES, results.of("bandit", "cpu")),
        variants_table(results),
        evidence_table(results),
        baselines_table(results),
        families_table(results),
        family_pools_table(results),
        logistic_table(results),
        scaling_table(results),
        command_table(results),
    )


def backends_table(results: Results) -> str:
    backends = ["cuda", "cpu", "reference"]
    rows = (
        [job, str(workload.shape), *(time_of(workload, backend) or NOT_MEASURED for backend in backends)]
        for job in ("fit", "predict", "sample", "choose", "logistic")
        for workload in results.of(f"backend_{job}")
    )
    hardware = " and ".join(results.context[backend] for backend in backends if backend in results.context)
    return table(["Job", SHAPE, *backends], rows, f"Milliseconds, with all arrays in host memory, on {hardware}:")
