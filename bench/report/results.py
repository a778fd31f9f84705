"""What the benchmark programs measured, read from Google Benchmark's JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

PEERS = {"eigen": "Eigen", "libxsmm": "LIBXSMM", "lapack": "LAPACK", "numpy": "NumPy"}


class Shape(NamedTuple):
    models: int
    rows: int
    features: int

    def __str__(self) -> str:
        return f"{self.models:,}×{self.rows:,}×{self.features:,}"


@dataclass
class Workload:
    """One job on one table. `figures` holds each contender's entry in the JSON, unless it is among the `failed`."""

    shape: Shape
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)

    def has(self, *contenders: str) -> bool:
        return all(contender in self.figures for contender in contenders)

    def counter(self, contender: str, name: str) -> float:
        return float(self.figures[contender][name])

    def seconds(self, contender: str) -> float:
        return self.counter(contender, "real_time") / 1e3

    def ratio(self, contender: str, to: str) -> float:
        return self.seconds(contender) / self.seconds(to)

    def floor_seconds(self, contender: str) -> float:
        return self.seconds(contender) / self.counter(contender, "x_floor")

    def lead(self) -> float | None:
        """The best peer's time over the CPU backend's."""
        return min((self.ratio(peer, "cpu") for peer in PEERS if self.has(peer, "cpu")), default=None)


class Results:
    def __init__(self, runs: Iterable[dict[str, Any]]) -> None:
        self.context: dict[str, Any] = {}
        self.limits: dict[str, dict[str, Any]] = {}
        self.failures: list[str] = []
        self.workloads: dict[str, dict[Shape, Workload]] = {}
        for run in runs:
            self.context.update(run["context"])
            for entry in run["benchmarks"]:
                if entry["run_type"] == "iteration":
                    self._add(entry)

    @classmethod
    def read(cls, paths: Iterable[Path]) -> Results:
        return cls(json.loads(path.read_text(encoding="utf-8")) for path in paths)

    def _add(self, entry: dict[str, Any]) -> None:
        name = entry["name"].partition("/iterations:")[0]
        kind, *rest = name.split("/")
        failed = entry.get("error_occurred")
        if failed:
            self.failures.append(f"{name}: {entry['error_message']}")
        if kind == "machine":
            self.limits[rest[0]] = {} if failed else entry
            return
        shape, contender = Shape(*map(int, rest[0].split("x"))), rest[1]
        workload = self.workloads.setdefault(kind, {}).setdefault(shape, Workload(shape))
        if failed:
            workload.failed.add(contender)
            workload.figures.pop(contender, None)
        elif contender not in workload.failed:
            earlier = workload.figures.get(contender, entry)
            workload.figures[contender] = min(earlier, entry, key=lambda each: each["real_time"])

    def of(self, kind: str, *contenders: str) -> list[Workload]:
        """The workloads of a kind in which all these contenders ran, in the order in which they ran."""
        return [workload for workload in self.workloads.get(kind, {}).values() if workload.has(*contenders)]

    def machine(self, backend: str, limits: str) -> str:
        """A sentence that names the hardware, its measured limits, and the commit."""
        text = f"Measured on {self.context[backend]}, at commit `{self.context.get('commit', 'unknown')}`."
        if probe := self.limits.get(limits):
            gigabytes, gigaflops = probe["bytes_per_s"] / 1e9, probe["flops_per_s"] / 1e9
            text += f" Its measured limits are {gigabytes:,.1f} GB/s and {gigaflops:,.1f} Gflop/s."
        return text
