"""Writes one program that runs every C++ example of the manual. Usage: extract.py PROGRAM.cpp"""

import sys
from pathlib import Path

from pages import blocks

PROGRAM = """#include "tests/docs/setting.hpp"

{examples}
template <class Example>
void run(const char* place) {{
  std::cout << place << std::endl;
  Example().run();
}}

int main() {{
{calls}}}
"""

examples, calls = [], []
for number, block in enumerate(block for block in blocks("cpp", "c++") if not block.is_program):
    # The compiler's messages then point into the page.
    body = f'#line {block.line} "{block.page}"\n{block.code}'
    examples.append(f"struct Example{number} : Setting {{\n  void run() {{\n{body}  }}\n}};\n")
    calls.append(f'  run<Example{number}>("{block.place}");\n')
assert examples, "no example was found"
Path(sys.argv[1]).write_text(PROGRAM.format(examples="\n".join(examples), calls="".join(calls)))
