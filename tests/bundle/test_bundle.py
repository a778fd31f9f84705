"""The GPU bundle is packed and run, on a machine whose card is emulated. Nothing here measures anything."""

import os
import random
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import unittest
from pathlib import Path

from machine import PROFILER, PROGRAMS, SANITIZER, Machine

ROOT = Path(__file__).resolve().parents[2]
FOLDER = tempfile.TemporaryDirectory()
BUNDLE, DATA = Path(FOLDER.name, "bundle"), Path(FOLDER.name, "data")

THREE_FITS = r"^gpu_fit/\d+x(32x4|32x5|64x9)$"
FIRST_FIT, SECOND_FIT, THIRD_FIT = "gpu_fit/20x32x4", "gpu_fit/10x32x5", "gpu_fit/5x64x9"


def make(bundle, **variables):
    """It packs one small program. The emulated ones would take long to compress, so they are found on the path."""
    command = [ROOT / "tools/bundle/make", bundle, DATA, DATA / "no packages", PROGRAMS / "manybayes_bench_tests"]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, check=False)


def setUpModule():
    numbers = random.Random(0)
    flights = [f"N{row % 4},{row + numbers.gauss(0, 9)},{row},{numbers.randrange(3000)}\n" for row in range(60)]
    DATA.mkdir()
    (DATA / "nycflights.csv").write_text("tailnum,arr_delay,dep_delay,distance\n" + "".join(flights))
    make(BUNDLE).check_returncode()


def tearDownModule():
    FOLDER.cleanup()


class Packing(unittest.TestCase):
    def test_it_carries_the_libraries_that_another_machine_may_lack(self):
        with tarfile.open(BUNDLE / "contents.tar.xz") as archive:
            libraries = {Path(name).name.partition(".")[0] for name in archive.getnames() if "/lib/" in name}
        self.assertIn("libtbb", libraries)
        self.assertNotIn("libc", libraries)

    def test_a_bundle_over_the_limit_is_refused(self):
        made = make(BUNDLE.with_name("large"), MANYBAYES_BUNDLE_KIB="10")
        self.assertEqual((made.returncode, BUNDLE.with_name("large").exists()), (1, False))
        self.assertIn("must stay under 10 KiB", made.stderr)


class Running(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(Path(tempfile.mkdtemp(dir=FOLDER.name)), BUNDLE)

    def test_every_stage_runs_and_two_files_are_left(self):
        self.machine.install("compute-sanitizer", SANITIZER)
        self.machine.install("ncu", PROFILER)
        only = r"^(Conformance|WholeModels|BadIndices|machine)$|x64x8$|^tune\.queries_per_chunk.*x8$|^gpu_choose/"
        results = self.machine.run("--only", only)

        self.assertEqual({file.name for file in self.machine.results.iterdir()}, {"details.tar.gz", "summary.md"})
        self.assertEqual(list(self.machine.temporary.iterdir()), [])
        others = {key: line["outcome"] for key, line in results.lines.items() if line["outcome"] != "passed"}
        self.assertEqual(others, {("python", "the package"): "skipped", ("torch", "torch"): "skipped"}, results.summary)
        self.assertEqual(results.status, 4)
        self.assertIn("| python | the package | skipped | the bundle was made without it |", results.summary)
        self.assertRegex(results.summary, r"on emulated device \(no GPU\).*\n\n.*mean nothing")

        stages = list(dict.fromkeys(stage for stage, _ in results.lines))
        self.assertEqual(stages[:7], ["device", "suites", "targets", "command", "sanitizers", "tuning", "profile"])
        self.assertEqual(set(results.outcomes("suites")), {"Conformance", "WholeModels", "BadIndices"})
        self.assertEqual(set(results.outcomes("memcheck")), {"memcheck BadIndices"})
        for tool in ("memcheck", "racecheck", "synccheck", "initcheck"):
            self.assertRegex(results.log("sanitizers", f"{tool} WholeModels"), rf"(?s)--tool {tool} .*PASSED")
        for verb in ("fit", "predict"):
            self.assertIn("verified cuda against the reference", results.lines["command", verb]["detail"])
        for title in ("Fit, float32 rows", "Fit, float32 state", "Fit with a year column"):
            self.assertRegex(results.summary, rf"\| {title} \| 5×64×8 \|.*(met|missed)")
        self.assertRegex(results.summary, r"\n  int queries_per_chunk = \d+;  // .* takes ")
        self.assertIn("| gpu_fit/5x64x8 | `main_kernel<2, double>` | 1,234 |  |  |  | 96 | barrier |", results.summary)
        self.assertNotIn("tiny_kernel", results.summary)

    def test_each_target_has_a_workload(self):
        command = [PROGRAMS / "manybayes_gpu_bench_emulated", "--benchmark_list_tests"]
        names = subprocess.run(command, env={}, capture_output=True, text=True, check=True).stdout.split()
        sys.path.append(str(ROOT / "bench/report"))
        from gpu_targets import JOBS

        wanted = {f"{kind}/{'x'.join(map(str, shape))}/cuda/" for kind, job in JOBS.items() for shape in job.goals}
        for start in wanted | {f"{kind}/" for kind in JOBS}:
            self.assertTrue(any(name.startswith(start) for name in names), start)
        self.assertEqual(len(names), len(set(names)))

    def test_a_suite_that_crashes_loses_only_its_own_line(self):
        # The emulator ends the process at the first use of the device.
        self.machine.wrap("manybayes_tests", "[[ $1 == *=BadIndices.* ]] && export MANYBAYES_EMULATOR_ORDER=sideways")
        results = self.machine.run("--stage", "suites", "--only", "^(Conformance|BadIndices|WholeModels)$")
        expected = {"Conformance": "passed", "BadIndices": "FAILED", "WholeModels": "passed"}
        self.assertEqual((results.status, results.outcomes("suites")), (1, expected))
        self.assertRegex(results.summary, r"\| BadIndices \| FAILED \| it was killed by signal 6 in BadIndices\.")
        self.assertIn("sideways", results.log("suites", "BadIndices"))

    def test_a_program_that_cannot_start_loses_only_its_own_line(self):
        self.machine.install("manybayes_conformance", "echo 'libcublas was not found'; exit 127")
        results = self.machine.run("--stage", "suites", "--only", "^BadIndices$")
        self.assertEqual(results.outcomes("suites"), {"manybayes_conformance": "FAILED", "BadIndices": "passed"})
        self.assertIn("it exited with 127: libcublas was not found", results.summary)

    def test_a_sanitizer_passes_only_if_the_tests_ran_and_it_found_nothing(self):
        reports = """
            [[ $2 == racecheck ]] && printf '========= Error: Race reported\n=========     at a kernel\n' && exit 1
            [[ $2 == synccheck ]] && exit 0
            printf '========= Error: Device not supported.\n' && exit 1"""
        self.machine.install("compute-sanitizer", reports)
        results = self.machine.run("--stage", "sanitizers", "--only", "^Buckets$")
        self.assertIn("| racecheck Buckets | FAILED | Error: Race reported |", results.summary)
        self.assertIn("| memcheck Buckets and 1 more | skipped |", results.summary)
        self.assertEqual(results.outcomes("sanitizers")["synccheck Buckets"], "FAILED")  # It ran no test.

    def test_missing_tools_are_skipped_and_that_is_no_pass(self):
        results = self.machine.run("--stage", "sanitizers", "--stage", "profile")
        self.assertEqual(results.status, 4)
        for tool in ("compute-sanitizer", "ncu"):
            self.assertIn(f"| {tool} | skipped | it is not installed |", results.summary)

    def assert_only_the_second_peer_is_lost(self, ending, reason, *options):
        """The program gets as far as that peer's workload, leaves its file unclosed, and comes to `ending`."""
        script = f"""
            if [[ $1 == *{SECOND_FIT}/composed* ]]; then
              "$program" --benchmark_filter=^{FIRST_FIT}/ "$2"
              sed -i '/^  ]$/,$d' "${{2#*=}}"
              {ending}
            fi"""
        self.machine.wrap("manybayes_gpu_bench", script)
        results = self.machine.run("--stage", "targets", "--only", THREE_FITS, *options)
        self.assertEqual(results.outcomes("targets"), {FIRST_FIT: "passed", SECOND_FIT: "FAILED", THIRD_FIT: "passed"})
        self.assertIn(f"| {SECOND_FIT} | FAILED | composed: {reason}", results.summary)
        self.assertRegex(results.summary, r"10×32×5 \| 70% \| [\d.]+ \| \d+% \| failed \|  \| \*\*peer failed")
        self.assertEqual(len(re.findall(r"x \|  \| (met|\*\*missed)", results.summary)), 2)

    def test_a_peer_that_crashes_loses_only_its_own_cell(self):
        self.assert_only_the_second_peer_is_lost("kill -SEGV $$", "it was killed by signal 11")

    def test_a_peer_that_hangs_loses_only_its_own_cell(self):
        self.assert_only_the_second_peer_is_lost("sleep 600", "it was stopped after 3 s", "--patience", "3")

    def test_a_peer_that_reports_an_error_loses_only_its_own_cell(self):
        self.machine.install_package("torch", "def zeros(size, device): pass")
        self.machine.install_package("numpy", "")
        results = self.machine.run("--stage", "targets", "--stage", "torch", "--only", f"^{FIRST_FIT}$")
        self.assertEqual((results.status, results.outcomes("torch")), (1, {FIRST_FIT: "FAILED"}))
        self.assertRegex(results.summary, r"20×32×4 \|.*x \| failed \| (met|\*\*missed)")

    def test_a_stage_that_hangs_leaves_the_next_its_time(self):
        self.machine.wrap("manybayes", "[[ $1 == fit ]] && sleep 600")
        self.machine.install("compute-sanitizer", "exit 1")
        results = self.machine.run("--stage", "command", "--stage", "sanitizers", "--only=^Buckets$", "--seconds=10")
        self.assertEqual(results.outcomes("command"), {"fit": "unfinished"})
        self.assertEqual(list(results.outcomes("sanitizers").values()), ["FAILED"] * 4)

    def test_a_run_that_is_told_to_end_still_leaves_its_results(self):
        started = self.machine.packages / "started"
        self.machine.wrap("manybayes", f"[[ $1 == predict ]] && touch '{started}' && sleep 600")
        run = self.machine.start("--stage", "command")
        while not started.exists() and run.poll() is None:
            time.sleep(0.02)
        run.terminate()
        results = self.machine.read_results(run.wait(timeout=60))
        self.assertEqual(results.outcomes("command"), {"fit": "passed", "predict": "unfinished"})

    def test_programs_look_for_libraries_where_pip_puts_them(self):
        folders = [self.machine.packages / "nvidia" / name / "lib" for name in ("cu13", "cublas")]
        for folder in folders:
            folder.mkdir(parents=True)
        self.machine.wrap("manybayes", 'echo "path $LD_LIBRARY_PATH" >&2')
        results = self.machine.run("--stage", "command")
        self.assertEqual(results.status, 0)
        path = re.search("^path (.*)", results.log("command", "fit"), re.MULTILINE)[1]
        self.assertLessEqual(set(map(str, folders)), set(path.split(":")))

    def test_without_a_gpu_nothing_is_run(self):
        self.machine.wrap("manybayes", program="manybayes")
        results = self.machine.run()
        self.assertEqual((results.status, list(results.lines)), (3, [("device", "the GPU")]))
        self.assertIn("there is no GPU on this machine", results.summary)


if __name__ == "__main__":
    unittest.main()
