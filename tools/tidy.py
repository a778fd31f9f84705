"""Plans clang-tidy's runs. Headers take most of its time, so sources that are compiled alike are read as one."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Warnings are the compiler's business, and clang does not know all of GCC's options.
OPTIONS = ["--quiet", "--extra-arg=-w", "--extra-arg=-Wno-unknown-warning-option"]


@dataclass(frozen=True)
class Compilation:
    directory: str
    target: str
    flags: tuple[str, ...]


def sources_of(file: Path) -> list[Path]:
    if file.parent.name != "Unity":
        return [file]
    return [Path(name) for name in re.findall(r'#include "(.*)"', file.read_text())]


def host_compilations(build: Path) -> Iterator[tuple[Path, Compilation]]:
    """Leaves nvcc's out, so that a .cu file is read as the emulator reads it."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if " -x cu " in entry["command"]:
            continue
        *flags, _, output, _, file = shlex.split(entry["command"])  # It ends with -o OUTPUT -c FILE.
        compilation = Compilation(entry["directory"], output.partition(".dir/")[0], tuple(flags))
        for source in sources_of(Path(file)):
            yield source.resolve(), compilation


def batches(build: Path, sources: list[Path]) -> list[tuple[Compilation, list[Path]]]:
    """Each source once, with the largest batches first."""
    wanted = {source.resolve() for source in sources}
    together: dict[tuple[Compilation, Path], list[Path]] = {}
    for source, compilation in host_compilations(build):
        if source in wanted:
            wanted.remove(source)
            includes_itself = "HWY_TARGET_INCLUDE" in source.read_text()
            together.setdefault((compilation, source if includes_itself else source.parent), []).append(source)
    if wanted:
        print("clang-tidy skips what this build does not compile:", *(s for s in sources if s.resolve() in wanted))
    return sorted(((key[0], files) for key, files in together.items()), key=lambda batch: -len(batch[1]))


def tidy_commands(program: str, build: Path, sources: list[Path]) -> list[list[str]]:
    folder = (build / "tidy").resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    database = []
    commands = []
    for number, (compilation, files) in enumerate(batches(build, sources)):
        file = files[0]
        if len(files) > 1:
            file = folder / f"batch_{number}{'.c' if file.suffix == '.c' else '.cpp'}"
            file.write_text("".join(f'#include "{each}"  // NOLINT(bugprone-suspicious-include)\n' for each in files))
        arguments = [*compilation.flags, "-c", str(file)]
        database.append({"directory": compilation.directory, "file": str(file), "arguments": arguments})
        commands.append([program, *OPTIONS, "--config-file=.clang-tidy", f"-p={folder}", str(file)])
    (folder / "compile_commands.json").write_text(json.dumps(database))
    return commands
