"""What the manual repeats of other files, or points to, is so."""

import re
import unittest

from pages import BLOCK, PAGES, ROOT, blocks


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Pages(unittest.TestCase):
    def test_each_whole_program_is_an_example_that_the_tests_run(self):
        shown = {block.language: block.code for block in blocks("c", "cpp") if block.is_program}
        self.assertEqual(sum(block.is_program for block in blocks("c", "cpp")), len(shown))
        for language in ("c", "cpp"):
            self.assertEqual(shown[language], (ROOT / "examples" / f"quick_start.{language}").read_text())

    def test_each_link_leads_somewhere_and_each_page_is_linked(self):
        linked = set()
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
                target = (page.parent / file).resolve() if file else page
                linked.add(target)
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        self.assertEqual(set(PAGES[1:]) - linked, set())

    def test_the_readme_installs_the_libraries_that_the_build_needs(self):
        listed = re.search(r"# The library and the command\.\n([^#]*)", (ROOT / "tools/packages.sh").read_text())[1]
        command = re.search(r"apt-get install(.*\\\n)*.*", PAGES[0].read_text())[0]
        self.assertEqual(set(listed.split()) - set(command.split()), set())


if __name__ == "__main__":
    unittest.main()
