"""The report's verdicts, on made-up results whose figures can be checked on paper."""

from __future__ import annotations

import tempfile
import unittest
from pathlib import Path
from typing import Any

from cpu_details import by_id_table
from cpu_targets import targets_table
from gpu_targets import gpu_table
from python_results import python_tables
from results import Results
from run import write_docs
from tuning import tuning_report

REGIONS = ("cpu-targets", "cpu-details", "python", "backends", "gpu")
EMPTY_PAGE = "".join(f"Before {name}.\n<!-- bench:{name} -->\n<!-- /bench:{name} -->\n" for name in REGIONS)


def entry(name: str, milliseconds: float, **counters: object) -> dict[str, Any]:
    return {"name": f"{name}/iterations:1/manual_time", "run_type": "iteration", "real_time": milliseconds, **counters}


def failure(name: str) -> dict[str, Any]:
    return entry(name, 0, error_occurred=True, error_message="disagrees")


def results_of(*entries: dict[str, Any], shrink: str = "1") -> Results:
    context = {"cpu": "a processor", "cuda": "a card", "num_cpus": 2, "commit": "abc1234", "shrink": shrink}
    return Results([{"context": context, "benchmarks": entries}])


FITS = (
    entry("fit/100x8x4/cpu", 10, x_floor=2),
    entry("fit/100x8x4/eigen", 80),
    entry("fit/100x8x4/lapack", 40),
    entry("fit/100x8x32/cpu", 10, x_floor=1),
    entry("fit/100x8x32/libxsmm", 11),
)
GPU_FIT = (entry("gpu_fit/262144x64x8/cuda", 1, x_floor=1.2), entry("gpu_fit/262144x64x8/composed", 5))


class Targets(unittest.TestCase):
    def test_each_shape_is_judged_against_its_best_peer(self) -> None:
        text = targets_table(results_of(*FITS))
        self.assertIn("| at least 1.2x | 1.10 to 4.00x | **missed** on 1 of 2 (only 2 of 12 ran) |", text)
        self.assertIn("| at least 2x | 2.10x | met (only 2 of 12 ran) |", text)

    def test_rows_by_id_are_set_against_the_better_scatter_loop(self) -> None:
        times = {"cpu": 10, "sorted": 4, "scatter_rows": 60, "scatter_models": 45}
        results = results_of(
            *(entry(f"by_id/100x10x3/{way}", time) for way, time in times.items()),
            entry("by_id/100x10x8/cpu", 20),
            entry("by_id/100x10x8/scatter_rows", 18),
        )
        text = targets_table(results)
        self.assertIn("each shape | at least 1x | 0.90 to 4.50x | **missed** on 1 of 2", text)
        self.assertIn("| at least 1.5x | 2.01x | met", text)
        self.assertIn("| at most 2x | 2.50x | **missed**", text)
        self.assertIn("| 100×10 | 10.0/45.0/4.0 | 20.0/18.0/ |", by_id_table(results))

    def test_sorted_fits_are_judged_together_and_lone_queries_each(self) -> None:
        times = {"100x1x4/cpu": 10, "100x1x4/eigen": 9, "100x16x4/cpu": 10, "100x16x4/eigen": 30}
        text = targets_table(results_of(*FITS, *(entry(f"predict/{run}", time) for run, time in times.items())))
        self.assertIn("floor, geometric mean | at most 1.5x | 1.41x | met", text)
        self.assertIn("one query a model: speed over Eigen | at least 1x | 0.90x | **missed**", text)

    def test_a_target_whose_peer_did_not_run_is_not_met(self) -> None:
        text = targets_table(results_of(entry("update/100x1x8/cpu", 1)))
        self.assertEqual(text.count("not measured"), len(text.splitlines()) - 2)

    def test_the_gate_allows_more_above_16_features(self) -> None:
        text = targets_table(results_of(*FITS, entry("fit/100x8x4/year", 30), entry("fit/100x8x32/year", 30)))
        self.assertIn("| at most 2.5x | 3.00x | **missed**", text)
        self.assertIn("| at most 4x | 3.00x | met", text)

    def test_laplace_is_set_against_eigen_and_the_default_method_against_laplace(self) -> None:
        times = {"laplace": 10, "eigen": 25, "cpu": 40}
        fits = [entry(f"{kind}/100x5x3/{way}", time) for kind in ("logistic", "poisson") for way, time in times.items()]
        pools = [entry("poisson_pool/1000x100x50/cpu", 6000), entry("poisson_pool/10000x50x3/cpu", 100)]
        text = targets_table(results_of(*fits, *pools))
        self.assertEqual(text.count("Newton loop | at least 2x | 2.50x | met"), 2)
        self.assertRegex(text, r"Logistic fit by the default .* 4.00x \| met")
        self.assertRegex(text, r"Poisson fit by the default .* 4.00x \| \*\*missed")
        self.assertIn("| at most 5 s | 6.00 s | **missed** (only 1 of 2 ran) |", text)

    def test_growth_and_memory_are_judged(self) -> None:
        # A million models of 8 features hold 400 MB, and are allowed 440 MB and 16.8 MB of scratch.
        text = targets_table(
            results_of(
                entry("scale/100000x32x8/cpu", 10, extra_bytes=0),
                entry("scale/1000000x32x8/cpu", 120, extra_bytes=913.6e6),
                entry("scale/100000x320x8/cpu", 80, extra_bytes=0),
            )
        )
        self.assertIn("| at most 11x | 8.00 to 12.00x | **missed** on 1 of 2 |", text)
        self.assertIn("| at most 1x | 0.00 to 2.00x | **missed** on 1 of 3", text)

    def test_a_gpu_row_needs_both_its_share_and_its_lead(self) -> None:
        text = gpu_table(results_of(*GPU_FIT))
        self.assertIn("| 80%; 6x | 1.0 | 83% | 5.00x |  | **missed** |", text)
        self.assertEqual(text.count("not measured"), 30)

    def test_float32_rows_are_judged_apart_from_float64_rows(self) -> None:
        text = gpu_table(
            results_of(
                entry("gpu_predict32/100x1x4/cuda", 1, x_floor=1.25),
                entry("gpu_predict32/100x1x4/composed", 4),
                entry("gpu_update32/100x1x4/cuda", 1, x_floor=1.25),
                entry("gpu_update32/100x1x4/composed", 2),
                entry("gpu_host32/100x8x4/cuda", 1, x_floor=2),
            )
        )
        self.assertRegex(text, r"Predict, float32 rows .* 80% \| 4.00x \|  \| met")
        self.assertRegex(text, r"Updates by id, float32 rows .* 80% \| 2.00x \|  \| \*\*missed")
        self.assertRegex(text, r"host memory .*, float32 rows .* 50% .*missed")
        self.assertEqual(text.count("not measured"), 28)

    def test_a_failed_benchmark_gives_no_time(self) -> None:
        results = results_of(entry("fit/1x1x1/eigen", 1), failure("fit/1x1x1/eigen"), entry("fit/1x1x1/eigen", 1))
        self.assertEqual((results.failures, results.of("fit", "eigen")), (["fit/1x1x1/eigen: disagrees"], []))

    def test_a_failure_on_the_gpu_costs_only_its_own_cells(self) -> None:
        text = gpu_table(
            results_of(
                *GPU_FIT,
                failure("gpu_fit/262144x64x8/torch"),
                entry("gpu_fit/262144x64x9/cuda", 2, x_floor=1.25),
                failure("gpu_fit/262144x64x9/composed"),
                failure("gpu_fit_year/262144x64x8/cuda"),
                entry("gpu_fit_year/262144x64x8/cpu", 50),
            )
        )
        self.assertIn("| 80%; 6x | 1.0 | 83% | 5.00x | failed | **missed** |", text)
        self.assertIn("| 70% | 2.0 | 80% | failed |  | **peer failed** |", text)
        self.assertIn("| 45% |  |  |  |  | **failed** |", text)


class Tuning(unittest.TestCase):
    def winner(self, *workloads: dict[str, float | None]) -> str:
        """8 is the built-in setting, and one with no time has failed."""
        entries = [
            entry(name, time, **({"built_in": 1} if setting == "8" else {})) if time else failure(name)
            for rows, times in enumerate(workloads)
            for setting, time in {"cpu": 0.5, **times}.items()
            for name in [f"tune.tile.gpu_fit/100x{rows}x4/{setting}"]
        ]
        return tuning_report(results_of(*entries)).splitlines()[-2].strip()

    def test_the_best_geometric_mean_wins(self) -> None:
        line = self.winner({"4": 1, "8": 2, "16": 9}, {"4": 100, "8": 200, "16": 100})
        self.assertEqual(line, "int tile = 4;  // On a card, 8 takes 2.00x, 16 takes 3.00x.")

    def test_a_lead_within_the_noise_leaves_the_built_in_setting(self) -> None:
        self.assertEqual(self.winner({"4": 99, "8": 100}), "int tile = 8;  // On a card, 4 takes 0.99x.")

    def test_a_setting_that_was_wrong_or_unchecked_anywhere_cannot_win(self) -> None:
        self.assertEqual(self.winner({"4": 1, "8": 2}, {"4": None, "8": 2}), "int tile = 8;  // On a card, 4 FAILED.")
        self.assertIn("// tile has no winner", self.winner({"cpu": None, "4": 1, "8": 2}))


class Docs(unittest.TestCase):
    def written(self, *runs: Results, page: str = EMPTY_PAGE) -> str:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "performance.md")
            path.write_text(page, encoding="utf-8")
            for results in runs:
                write_docs(results, path.parent)
            return path.read_text(encoding="utf-8")

    def test_without_a_gpu_its_table_says_not_measured(self) -> None:
        cpu, _, gpu = self.written(results_of(*FITS)).partition("Before gpu.")
        self.assertIn("Measured on a processor, at commit `abc1234`.", cpu)
        self.assertEqual(gpu.count("not measured"), 31)

    def test_one_machine_keeps_the_results_of_another(self) -> None:
        cpu, gpu = results_of(*FITS), results_of(*GPU_FIT)
        page = self.written(gpu, cpu)
        self.assertIn("Measured on a card", page)
        self.assertEqual(page, self.written(cpu, gpu))

    def test_a_shrunken_run_and_an_unmarked_page_are_refused(self) -> None:
        with self.assertRaises(SystemExit):
            self.written(results_of(*FITS, shrink="100"))
        with self.assertRaisesRegex(ValueError, "no region"):
            self.written(results_of(*FITS), page="No markers.")


class PythonTargets(unittest.TestCase):
    def test_each_peer_is_set_against_our_time_on_its_own_table(self) -> None:
        times = {"ours": 10, "polars": 50, "duckdb": 35, "command": 20, "duckdb_csv": 22}
        text = python_tables(results_of(*(entry(f"table/100x8x4/{way}", time) for way, time in times.items())))
        self.assertIn("Polars and DuckDB | at least 1.5x | 3.50x | met (only 1 of 4 ran) |", text)
        self.assertIn("| at least 1.2x | 1.10x | **missed**", text)
        self.assertEqual(python_tables(results_of(*FITS)), "")


if __name__ == "__main__":
    unittest.main()
