"""Fails unless the emulated tests ran every kernel that nvcc compiled, and within its launch bounds.

A kernel is one instantiation of a template, so this covers each size bucket and each type of state.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from pathlib import Path

MAX_BLOCK_THREADS = 1024


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def launch_bounds(ptx: str) -> dict[str, int]:
    """The largest block that each kernel was compiled for, by its mangled name."""
    bounds = {}
    for name, heading in re.findall(r"\.entry (\w+)([^{]*)", ptx):
        limit = re.search(r"\.maxntid (\d+)", heading)
        bounds[name] = int(limit[1]) if limit else MAX_BLOCK_THREADS
    return bounds


def compiled_kernels(objects: list[Path]) -> dict[str, int]:
    bounds = launch_bounds("".join(path.read_text(encoding="latin-1") for path in objects))
    # nvcc and g++ mangle anonymous namespaces differently.
    kernels = {output_of("c++filt", name).strip(): limit for name, limit in bounds.items()}
    # Thrust's sort brings CUB's kernels, which the emulator replaces with a sequential sort.
    return {name: limit for name, limit in kernels.items() if not name.startswith(("void cub::", "void thrust::"))}


def executed_kernels(executable: Path, log: Path) -> dict[str, int]:
    """The largest block that each kernel ran with."""
    names: dict[int, list[str]] = {}
    for line in output_of("nm", "--demangle", "--defined-only", str(executable)).splitlines():
        offset, _, name = line.split(maxsplit=2)
        names.setdefault(int(offset, 16), []).append(name)
    largest: dict[str, int] = {}
    for line in log.read_text().splitlines():
        offset, threads = line.split()
        for name in names[int(offset, 16)]:
            largest[name] = max(largest.get(name, 0), int(threads))
    return largest


def problems(compiled: dict[str, int], executed: dict[str, int]) -> list[str]:
    found = [] if compiled else ["the objects hold no kernel's PTX"]
    for name, limit in sorted(compiled.items()):
        if name not in executed:
            found.append(f"never executed: {name}")
        elif executed[name] > limit:
            found.append(f"launched with {executed[name]} threads, but compiled for {limit}: {name}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, required=True, help="the emulated tests")
    parser.add_argument("--log", type=Path, required=True, help="what MANYBAYES_EMULATOR_LOG named as they ran")
    parser.add_argument("objects", type=Path, nargs="+", help="nvcc's objects, with uncompressed PTX")
    arguments = parser.parse_args()

    compiled = compiled_kernels(arguments.objects)
    found = problems(compiled, executed_kernels(arguments.executable, arguments.log))
    print("\n".join(found) or f"All {len(compiled)} kernels were executed, within their launch bounds.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
