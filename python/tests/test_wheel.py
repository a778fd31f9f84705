"""What is installed stands alone."""

import importlib.metadata
import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import manybayes as mb

PACKAGES = Path(mb.__file__).parent.parent
COMMAND = Path(sysconfig.get_path("scripts")) / "manybayes"
RUNTIMES = re.compile(
    r"ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|cu(da|blas|blasLt|solver|sparse)|nvJitLink)\.so.*"
)

pytestmark = pytest.mark.skipif(not (PACKAGES / "manybayes.libs").exists(), reason="manybayes is not from a wheel")


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)


def loaded_by(*command):
    """The libraries that the loader says it started, whether they were linked or opened later."""
    log = run(*command, LD_DEBUG="libs").stderr
    return {Path(path).resolve() for path in re.findall(r"calling init: (\S+)", log)}


def foreign(libraries):
    return {path for path in libraries if PACKAGES.resolve() not in path.parents and not RUNTIMES.fullmatch(path.name)}


def test_the_module_loads_nothing_but_the_wheel_and_the_runtimes():
    imports = "import numpy, manybayes as mb"
    fit = "mb.Summary(1000, 4, context=mb.Context.cpu(threads=2)).update(numpy.ones((10**6, 4)), numpy.ones(10**6))"
    loaded = loaded_by(sys.executable, "-c", f"{imports}; {fit}")
    assert {"libmanybayes", "libtbb"} <= {path.name.split("-")[0] for path in loaded}
    # The interpreter's own modules, such as that for zlib, bring what they bring.
    interpreter = loaded_by(sys.executable, "-c", "import numpy, narwhals, tqdm.auto")
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    assert {path for path in foreign(loaded - interpreter) if standard not in path.parents} == set()


def test_the_command_runs_and_loads_nothing_else(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n1,3\n2,5\n3,8\n")
    options = "--target y --features x --prior flat --backend cpu"
    arguments = ["fit", table, *options.split(), "--save", tmp_path / "model"]
    run(COMMAND, *arguments)
    assert mb.Posterior.load(tmp_path / "model").describe().mean[0] == pytest.approx([1 / 3, 2.5])
    assert foreign(loaded_by(PACKAGES / "_manybayes_command" / "manybayes", *arguments)) == set()
    assert mb.__version__ in run(COMMAND, "--version").stdout


def test_the_package_and_the_command_tell_the_library_where_pip_installs():
    look = "import os; print(os.environ['MANYBAYES_SITE_PACKAGES'])"
    launch = f"import os, _manybayes_command as c; os.execv = lambda *_: exec({look!r}); c.main()"
    for program in (f"import manybayes; {look}", launch):
        folders = run(sys.executable, "-c", program, MANYBAYES_SITE_PACKAGES="/another/environment").stdout
        assert str(PACKAGES) in folders.strip().split(":")


def test_the_types_and_the_version_are_shipped():
    assert {"py.typed", "_native.pyi"} <= {file.name for file in importlib.metadata.files("manybayes")}
    assert importlib.metadata.version("manybayes") == mb.__version__


def test_all_that_the_wheel_holds_has_its_licence():
    faults = runpy.run_path(str(Path(__file__).parents[2] / "tests/package/licences.py"))["faults"]
    files = [Path(file.locate()) for file in importlib.metadata.files("manybayes")]
    assert faults(files) == []

    # And the check misses each of them, so none is there for nothing.
    licences = [file for file in files if file.parent.name == "licenses"]
    found = faults([file for file in files if file not in licences])
    assert found == sorted(f"{file.stem} has no licence" for file in licences)
