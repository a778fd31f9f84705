"""Fails unless a built example prints what the manual shows. Usage: check_printed.py SOURCE EXECUTABLE"""

import subprocess
import sys
from pathlib import Path

from pages import blocks, shows

source, executable = sys.argv[1:]
(block,) = (block for block in blocks("cpp") if block.code == Path(source).read_text(encoding="utf-8"))
printed = subprocess.run([executable], stdout=subprocess.PIPE, text=True, check=True).stdout
if not shows(block.printed, printed):
    sys.exit(f"{block.place} prints:\n{printed}")
