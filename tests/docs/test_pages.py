"""What the manual repeats of other files, or points to, is so."""

import filecmp
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from pages import BLOCK, PAGES, ROOT, blocks, shows


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Pages(unittest.TestCase):
    def test_each_whole_program_is_an_example_that_the_tests_run(self):
        shown = [block.code for block in blocks("c", "cpp") if block.is_program]
        files = ("quick_start.c", "quick_start.cpp", "cuda_stream.cpp")
        self.assertCountEqual(shown, [(ROOT / "examples" / name).read_text() for name in files])

    def test_shown_output_may_differ_only_in_spacing_and_rounding(self):
        self.assertTrue(shows("a  1.25 3\nb,-0.0\n", "a 1.2449 3\nb,1e-09"))
        for printed in ("a 1.27 3", "a 1.25 4", "b 1.25 3", "a 1.25", "a 1.25\n3", "a NaN 3"):
            self.assertFalse(shows("a 1.25 3", printed), printed)

    def test_the_made_up_tables_come_from_their_script(self):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, ROOT / "examples/make_tables.py", folder], check=True)
            tables = list(Path(folder).iterdir())
            self.assertTrue(tables)
            for table in tables:
                self.assertTrue(filecmp.cmp(table, ROOT / "examples/data" / table.name, shallow=False), table.name)

    def test_each_link_leads_somewhere_and_each_page_is_linked(self):
        linked = set()
        for page in (*PAGES, ROOT / "CHANGELOG.md"):
            for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
                target = (page.parent / file).resolve() if file else page
                linked.add(target)
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        self.assertEqual(set(PAGES[1:]) - linked, set())

    def test_the_manual_installs_the_libraries_that_the_build_needs(self):
        listed = re.search(r"# The library and the command\.\n([^#]*)", (ROOT / "tools/packages.sh").read_text())[1]
        command = re.search(r"apt-get install(.*\\\n)*.*", (ROOT / "docs/install.md").read_text())[0]
        self.assertEqual(set(listed.split()) - set(command.split()), set())


if __name__ == "__main__":
    unittest.main()
