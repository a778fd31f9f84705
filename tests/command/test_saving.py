"""Whatever happens to a job, the model file is the old one or the new one, and no rows are lost."""

from __future__ import annotations

import itertools
import os
import re
import resource
import signal
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

from harness import COMMAND, UNIT_PRIOR, CommandTest, Outcome, main

TABLE = "k,x,y\na,0,1\na,1,2\na,2,2\n"
FIT = ("fit", "t.csv", "--target", "y")
REFIT = (*FIT, "--by", "k", "--save", "m")
UPDATE = ("update", "m", "t.csv")
MERGE = ("merge", "m", "shard", "--save", "m")
MODEL_JOBS = (REFIT, UPDATE, MERGE)


class SavedModel(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.fit(TABLE, "--save", "shard")
        self.fit(TABLE, "--save", "m")

    def contents(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def rows_saved(self) -> int:
        return sum(map(int, self.succeed("show", "m").column("rows")))


class Destinations(SavedModel):
    def test_it_never_replaces_an_input(self) -> None:
        (self.folder / "link").symlink_to("t.csv")
        prior = self.prior(UNIT_PRIOR)
        before = self.contents()
        self.assert_refused(2, "is the table itself", *FIT, "--save", "./link")
        self.assert_refused(2, "is the prior file itself", *FIT, "--prior", prior, "--save", prior)
        self.assert_refused(2, "is the table itself", "update", "m", "t.csv", "--save-prior", "link")
        self.assert_refused(2, "is the model file itself", "show", "m", "--save-prior", "m")
        self.assert_refused(2, "is the model file itself", *FIT, "--save", "new", "--save-prior", "./new")
        self.assert_refused(2, "is a model file itself", "merge", "m", "shard", "--save", "new", "--save-prior", "m")
        with (self.folder / "t.csv").open("rb") as table:
            self.assert_refused(2, "is the table itself", "fit", "-", "--target", "y", "--save", "t.csv", stdin=table)
        self.assertEqual(self.contents(), before)

    def test_a_bad_destination_is_found_before_the_work(self) -> None:
        self.assert_refused(1, "no/m: cannot be written: No such file", *FIT, "--save", "no/m")
        self.assert_refused(1, "is not a regular file", *FIT, "--save", ".")

    def test_a_link_stays_a_link_even_to_a_file_that_is_yet_to_be(self) -> None:
        (self.folder / "sub").mkdir()
        (self.folder / "sub" / "current").symlink_to("next")
        for _ in range(2):
            self.succeed(*FIT, "--save", "sub/current")
            self.assertTrue((self.folder / "sub" / "current").is_symlink())
            self.assertEqual((self.folder / "sub" / "next").read_bytes(), (self.folder / "m").read_bytes())

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_an_update_by_root_leaves_the_file_to_its_owner(self) -> None:
        os.chown(self.folder / "m", 1234, 5678)
        self.succeed(*UPDATE)
        status = (self.folder / "m").stat()
        self.assertEqual((status.st_uid, status.st_gid), (1234, 5678))

    def test_merge_warns_of_a_file_that_it_is_given_twice_under_any_name(self) -> None:
        (self.folder / "link").symlink_to("m")
        self.assertIn("link is named again", self.succeed("merge", "m", "link", "--save", "n").err)
        self.assertNotIn("named again", self.succeed(*MERGE).err)


class Faults(SavedModel):
    def restore(self, contents: dict[str, bytes]) -> None:
        for path in self.folder.iterdir():
            path.unlink()
        for name, content in contents.items():
            self.write(name, content)

    def has_nameless_files(self) -> bool:
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_RDWR))
        except OSError:
            return False
        return True

    def at_each_step(self, fault: str) -> Iterator[tuple[str, str, Outcome, list[bytes]]]:
        """Runs every job that saves with the fault at each step in turn, and checks that each file is the old one up to
        its rename, and the new one after. Yields the call that failed, the file being saved, the outcome, and the
        contents of any file that was left behind. A call is named "late ..." if it comes after the rename."""
        self.write("p.json", '{"mean": "the old prior"}')
        old = self.contents()
        jobs = [(job, "m") for job in MODEL_JOBS] + [(("show", "m", "--save-prior", "p.json"), "p.json")]
        preloaded = {
            **os.environ,
            "LD_PRELOAD": os.environ["MANYBAYES_FAILING_DISK"],
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "MANYBAYES_FAULT": fault,
        }
        for (job, name), nameless in itertools.product(jobs, {self.has_nameless_files(), False}):
            self.restore(old)
            self.succeed(*job)
            new = self.contents()
            self.assertNotEqual(new[name], old[name])
            calls: list[str] = []
            for step in itertools.count(1):
                self.restore(old)
                environment = {**preloaded, "MANYBAYES_FAULT_STEP": str(step)}
                if not nameless:
                    environment["MANYBAYES_NO_TMPFILE"] = "1"
                outcome = self.run_command(*job, "--backend", "cpu", env=environment)
                if not (found := re.search(r"fault in (\w+)", outcome.err)):
                    break
                replaced = "rename" in calls
                calls.append(found[1])
                now = self.contents()
                left = [now.pop(other) for other in list(now) if other not in old]
                self.assertEqual(now, new if replaced else old, f"{job} at {calls}")
                if nameless and left:
                    self.assertEqual((found[1], left), ("rename", [new[name]]), "only a whole file has a name")
                yield ("late " if replaced else "") + found[1], name, outcome, left
            # The data are on the disk before the name is.
            self.assertRegex(" ".join(calls), f"^(pwrite )+fsync {'linkat ' if nameless else ''}rename fsync$")

    def test_a_kill_at_any_step_of_a_save_leaves_the_old_file_or_the_new(self) -> None:
        for _, _, outcome, _ in self.at_each_step("kill"):
            self.assertEqual(outcome.status, -signal.SIGKILL)

    def test_a_full_disk_at_any_step_of_a_save_is_named_and_leaves_nothing_behind(self) -> None:
        for call, name, outcome, left in self.at_each_step("full"):
            self.assertEqual(left, [])
            # The rows are saved by then, so to fail would have them added again.
            self.assertEqual(outcome.status, 0 if call == "late fsync" else 1)
            if outcome.status == 1:
                self.assertRegex(outcome.err, rf"manybayes: {name}: cannot be \w+: No space left on device\n$")

    def test_a_file_system_that_is_really_full_keeps_the_old_model(self) -> None:
        (self.folder / "disk").mkdir()
        private = ("unshare", "--map-root-user", "--mount", "sh", "-ec")
        mount = "mount -t tmpfs -o size=64k none disk"
        if subprocess.run([*private, mount], cwd=self.folder, capture_output=True, check=False).returncode != 0:
            self.skipTest("this user may not mount a small file system")
        script = f"""{mount}; cp m shard t.csv disk; cd disk; cat /dev/zero >filler 2>/dev/null || true
                     "$@" >/dev/null || echo "status $?"; cmp m ../m; ls -A"""
        for job in MODEL_JOBS:
            words = [*private, script, "sh", COMMAND, *job, "--backend", "cpu"]
            done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=True)
            self.assertIn("m: cannot be written: No space left on device", done.stderr)
            self.assertEqual(done.stdout.split("\n"), ["status 1", "filler", "m", "shard", "t.csv", ""])

    def test_no_other_failure_touches_the_old_model(self) -> None:
        self.write("bad.csv", "y\n1\noops\n")
        before = self.contents()
        self.assert_refused(1, "oops", "fit", "bad.csv", "--target", "y", "--save", "m")
        self.assert_refused(1, "oops", "update", "m", "bad.csv")
        for job in MODEL_JOBS:
            outcome = self.run_command(*job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
            self.assertEqual(outcome.status, 1)
            self.assertIn("m: cannot be written: File too large", outcome.err)
        self.assertEqual(self.contents(), before)


class Streams(SavedModel):
    def test_results_that_cannot_be_written_are_a_failure_and_nothing_is_saved(self) -> None:
        before = self.contents()
        for job in (*MODEL_JOBS, ("predict", "m", "t.csv"), ("show", "m"), ("info",)):
            with Path("/dev/full").open("wb") as full:
                self.assert_refused(1, "standard output cannot be written: No space left", *job, stdout=full)
        self.assertEqual(self.contents(), before)

    def test_the_model_file_never_takes_the_place_of_a_closed_stream(self) -> None:
        self.write("bad.csv", "A title, which is remarked on\ny\noops\n")
        before = self.contents()
        self.assert_refused(1, "standard input: cannot be read", "update", "m", "-", preexec_fn=lambda: os.close(0))
        self.assert_refused(1, "standard output cannot be written", *UPDATE, preexec_fn=lambda: os.close(1))
        self.assert_refused(1, "", "update", "m", "bad.csv", preexec_fn=lambda: os.close(2))
        self.assertEqual(self.contents(), before)

    def test_a_closed_pipe_ends_quietly_and_still_saves(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for name in ("shard", "m"):
            refit = (*FIT, "--by", "k", "--prior", "flat", "--save", name)
            self.assertEqual(self.succeed(*refit, stdout=writer).err, "t.csv: used 3 rows\n")
        self.assertEqual(self.succeed(*UPDATE, stdout=writer).err, "t.csv: used 3 rows\n")
        for job in (MERGE, ("predict", "m", "t.csv"), ("show", "m"), ("info",)):
            self.assertEqual(self.succeed(*job, stdout=writer).err, "")
        subprocess.run([COMMAND, *UPDATE], cwd=self.folder, stdout=writer, stderr=writer, check=True)
        self.assertEqual(self.rows_saved(), 12)

    def test_a_reader_that_leaves_midway_loses_no_model_and_stops_an_endless_prediction(self) -> None:
        self.fit("k,y\n" + "".join(f"{k},1\n" for k in range(20_000)), "--by", "k", "--prior", "flat", "--save", "m")
        for pipeline in ('"$0" update m t.csv --backend cpu', '(yes k || true) | "$0" predict m - --backend cpu'):
            words = ["bash", "-o", "pipefail", "-c", pipeline + " | head -1", COMMAND]
            done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=True, timeout=120)
            self.assertNotIn("manybayes:", done.stderr)
        self.assertEqual(self.rows_saved(), 40_000)


class Turns(SavedModel):
    def start(self, *words: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        line = [COMMAND, *words, "--backend", "cpu"]
        job = subprocess.Popen(line, cwd=self.folder, stdin=pipe, stdout=pipe, stderr=pipe)
        self.addCleanup(job.kill)
        return job

    def hold_the_lock(self) -> subprocess.Popen[bytes]:
        """An update of 100,000 rows, which waits for the end of its table."""
        job = self.start("update", "m", "-")
        assert job.stdin
        # More than a pipe holds, so this returns only once the command has locked and loaded the file.
        job.stdin.write(b"y\n" + b"1\n" * 100_000)
        return job

    def queue(self, *words: str) -> subprocess.Popen[bytes]:
        job = self.start(*words)
        assert job.stderr
        self.assertIn(b"waiting for another writer", job.stderr.readline())
        return job

    def finish(self, *jobs: subprocess.Popen[bytes]) -> None:
        for job in jobs:
            _, err = job.communicate()
            self.assertEqual(job.returncode, 0, err)

    def test_many_updates_and_merges_under_any_name_lose_no_rows(self) -> None:
        (self.folder / "link").symlink_to("m")
        (self.folder / "here").symlink_to(".")
        first = self.hold_the_lock()
        names = ("m", "link", "here/m", str(self.folder / "here" / "link"))
        jobs = [job for name in names for job in (("update", name, "t.csv"), ("merge", "m", "shard", "--save", name))]
        waiting = [self.queue(*job) for job in jobs]
        self.assertEqual(self.rows_saved(), 3, "a reader does not wait")
        self.finish(first)
        # These lock a newer file than the one that the others waited for.
        self.finish(*waiting, *[self.start(*job) for job in jobs])
        self.assertEqual(self.rows_saved(), 3 + 100_000 + 16 * 3)

    def test_an_update_that_is_killed_gives_up_its_turn(self) -> None:
        first = self.hold_the_lock()
        second = self.queue(*UPDATE)
        first.kill()
        first.communicate()
        self.finish(second)
        self.assertEqual(self.rows_saved(), 6)


if __name__ == "__main__":
    main()
