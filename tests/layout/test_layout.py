"""The sources keep to the layout that docs/contributing/architecture.md describes."""

import re
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = sorted(
    path.relative_to(ROOT)
    for folder in ("include", "host", "kernels", "python/native")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in {".h", ".hpp", ".cpp", ".cuh", ".cu"}
)

PUBLIC = ("include/", "host/options/")
CHECKED = (*PUBLIC, "kernels/interface/", "host/checks/")
MODELS = (*CHECKED, "kernels/math/", "host/models/", "host/time/")
# What each folder may include, beside itself.
ALLOWED = {
    "include/": (),
    "host/options/": ("include/",),
    "kernels/interface/": ("include/",),
    "kernels/math/": ("include/", "kernels/interface/"),
    "kernels/likelihoods/": ("include/", "kernels/interface/", "kernels/math/"),
    "kernels/reference/": ("include/", "kernels/interface/"),
    "kernels/cpu/": ("include/", "kernels/interface/", "kernels/math/", "kernels/likelihoods/"),
    "kernels/cuda/": ("include/", "kernels/interface/", "kernels/math/", "kernels/likelihoods/"),
    "host/verify/": ("include/", "kernels/interface/", "kernels/reference/"),
    "host/checks/": CHECKED,
    "host/models/": MODELS,
    "host/time/": MODELS,
    "host/pooling/": MODELS,
    "host/files/": MODELS,
    "host/api/": (*MODELS, "host/verify/"),
    "host/keys/": PUBLIC,
    "host/c/": (*PUBLIC, "kernels/interface/array.hpp"),
    "host/table/": (*PUBLIC, "host/files/roles.hpp", "host/files/header.hpp", "kernels/interface/huge_pages.hpp"),
    "host/mixed/fit/": (*PUBLIC, "host/table/messages.hpp", "kernels/interface/huge_pages.hpp"),
    "host/mixed/": (*PUBLIC, "host/table/", "host/files/"),
    "host/csv/": (*PUBLIC, *(f"host/table/{part}" for part in ("cells/", "rows/names", "messages", "workers"))),
    "host/cli/": (*PUBLIC, "host/table/arrow.hpp", "host/table/messages.hpp", "host/files/file.hpp", "parquet_script"),
    "python/native/": (*PUBLIC, "host/table/arrow.hpp"),
}


def forbidden_includes(name, text):
    own = next(folder for folder in ALLOWED if name.startswith(folder))
    included = re.findall(r'#(?:include|define HWY_TARGET_INCLUDE) "(.*)"', text)
    paths = (f"include/{path}" if path.startswith("manybayes") else path for path in included)
    return [path for path in paths if not path.startswith((own, *ALLOWED[own]))]


class Layout(unittest.TestCase):
    def test_includes_point_one_way(self):
        self.assertGreater(len(SOURCES), 100)
        for source in SOURCES:
            self.assertEqual(forbidden_includes(str(source), (ROOT / source).read_text()), [], source)

    def test_an_include_that_points_the_wrong_way_is_found(self):
        text = '#include "manybayes/view.hpp"\n#include "kernels/math/student_t.hpp"\n'
        self.assertEqual(forbidden_includes("kernels/reference/model.cpp", text), ["kernels/math/student_t.hpp"])

    def test_each_file_opens_with_its_job(self):
        silent = [source for source in SOURCES if not (ROOT / source).read_text().startswith(("// ", "/* "))]
        self.assertEqual(silent, [])

    def test_the_tuned_backends_have_the_same_subfolders(self):
        cpu, cuda = ({s.parts[2] for s in SOURCES if s.parts[1] == name and s.parts[3:]} for name in ("cpu", "cuda"))
        self.assertEqual(cpu, cuda)
        self.assertIn("absorb", cpu)

    def test_no_folder_is_crowded(self):
        ((folder, files),) = Counter(source.parent for source in SOURCES).most_common(1)
        self.assertLessEqual(files, 33, folder)


if __name__ == "__main__":
    unittest.main()
