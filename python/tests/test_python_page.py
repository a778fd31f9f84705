import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_examples_that_need_no_gpu_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        if "Context.cuda" not in example:
            exec(example, names)
    assert names["coefficients"].mean() == pytest.approx(1, abs=0.05)
    assert len(names["keys"]) == 2
