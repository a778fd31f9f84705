"""Prints the tests' requirements for `./dev lowest`, with each package that pyproject.toml names at its lower bound."""

import re
from pathlib import Path

import tomllib

ROOT = Path(__file__).parents[1]


def names_in(requirement: str) -> list[str]:
    """An extra may be a package whose version follows, as `distributed` does in `dask[distributed]`."""
    return re.findall(r"[\w.-]+", re.split("[<=>]", requirement)[0])


def main() -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    groups = [settings["build-system"]["requires"], project["dependencies"], *project["optional-dependencies"].values()]
    bounded = sorted({requirement for group in groups for requirement in group})
    for requirement in bounded:
        name, versions = requirement.split(">=")
        print(f"{name}=={versions.split(',')[0]}")

    named = {name for requirement in bounded for name in names_in(requirement)}
    for line in (ROOT / "python/tests/requirements.txt").read_text(encoding="utf-8").splitlines():
        if "==" in line and named.isdisjoint(names_in(line)):
            print(line)


if __name__ == "__main__":
    main()
