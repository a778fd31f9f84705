"""Starts the `manybayes` command. It stands apart from the package, so that the command need not wait for NumPy."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.environ["MANYBAYES_SITE_PACKAGES"] = os.pathsep.join(sys.path)  # For cuBLAS and cuSOLVER.
    os.environ.setdefault("MANYBAYES_PYTHON", sys.executable)  # For Parquet.
    os.execv(Path(__file__).parent / "manybayes", ["manybayes", *sys.argv[1:]])
