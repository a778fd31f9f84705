"""Bad usage, bad prior files, and what a job that fails leaves behind."""

import os
import resource
import subprocess

from harness import COMMAND, CommandTest, main

TABLE = "k,x,y\na,0,1\na,1,2\na,2,2\n"
FIT = ("fit", "t.csv", "--target", "y")


class Usage(CommandTest):
    def test_help_goes_to_standard_output(self) -> None:
        for words, expected in (
            (("--help",), "predict"),
            (("fit", "--help"), "--target"),
            (("--version",), "manybayes"),
        ):
            outcome = self.run_command(*words)
            self.assertEqual((outcome.status, outcome.err), (0, ""))
            self.assertIn(expected, outcome.out)

    def test_bad_usage_exits_with_2(self) -> None:
        self.write("t.csv", TABLE)
        cases = [
            ((), "must be fit, predict, update, merge, show or info"),
            (("fitt", "t.csv"), "must be fit, predict, update, merge, show or info"),
            (("fit", "t.csv"), "--target"),
            ((*FIT, "--colour"), "--colour"),
            ((*FIT, "--backend", "gpu"), "--backend"),
            ((*FIT, "--threads", "-1"), "--threads"),
            ((*FIT, "--no-intercept"), "nothing to fit"),
            ((*FIT, "--features", "x,x"), '"x" is named twice'),
            ((*FIT, "--features", "x,"), "name is empty"),
            ((*FIT, "--features", "x", "--features", "y"), "both the target and a feature"),
            ((*FIT, "--features", ",".join(f"x{i}" for i in range(1024))), "there are 1025"),
            ((*FIT, "--delimiter", "::"), "--delimiter"),
            ((*FIT, "--decimal", ";"), "--decimal"),
            ((*FIT, "--encoding", "morse"), "--encoding"),
            ((*FIT, "--save", "-"), "--save"),
            (("predict", "m", "t.csv", "--level", "95"), "strictly between 0 and 1"),
            (("predict", "m", "t.csv", "--level", "nan"), "--level"),
            (("predict", "m", "t.csv", "--quantile", "1"), "--quantile"),
            ((*FIT, "--family", "poisson"), "--family"),
            ((*FIT, "--common-noise", "--prior", "flat"), "needs --prior pooled"),
            ((*FIT, "--common-noise", "--family", "logistic"), "have no noise"),
            ((*FIT, "--weights", "x", "--family", "logistic"), "logistic models take none"),
            ((*FIT, "--logit-offsets", "x"), "needs --family logistic"),
            ((*FIT, "--half-life", "3"), "--half-life needs --time"),
            ((*FIT, "--time", "x"), "--time needs --half-life"),
            ((*FIT, "--as-of", "3"), "--as-of needs --half-life"),
            ((*FIT, "--time-format", "%s"), "--time-format needs --half-life"),
            ((*FIT, "--time", "x", "--half-life", "0"), '"0" is not a positive number'),
            ((*FIT, "--time", "x", "--half-life", "3m"), "one of the units s, min, h"),
            (("show", "m", "--as-of", "03/04/2020"), "neither a number nor an ISO 8601 date"),
            (("merge", "a", "b"), "--save"),
            (("update", "m", "t.csv", "--prior", "flat"), "--prior"),
        ]
        for words, message in cases:
            with self.subTest(message):
                self.assert_refused(2, message, *words)

    def test_a_file_that_will_not_do_exits_with_1(self) -> None:
        self.assert_refused(1, "t.csv: cannot be opened: No such file", *FIT)
        self.assert_refused(1, '"falt" is not "pooled", "flat" or a file', *FIT, "--prior", "falt")
        self.assert_refused(1, ".: cannot be read: Is a directory", "fit", ".", "--target", "y")
        for command in ("predict", "update"):
            self.assert_refused(1, "t.csv: is not a model file", command, self.write("t.csv", TABLE), "m")

    def test_a_bad_prior_file_is_named_with_its_fault(self) -> None:
        self.write("t.csv", TABLE)
        noise = '"noise_variance": 1}'
        cases = [
            ('{"mean": 0,\n}', "is not JSON in UTF-8: parse error at line 2"),
            ("[1]", "not a JSON object"),
            ("[" * 100, "more than a prior does"),
            ('{"mean": 0, "variance": 1}', '"variance" is not a field of a prior'),
            ('{"mean": 0, "mean": 1}', '"mean" is given twice'),
            ('{"covariance": 1, ' + noise, '"mean" is missing'),
            ('{"mean": "0", "covariance": 1, ' + noise, "not a number"),
            ('{"mean": [0], "covariance": 1, ' + noise, "a list of 2 numbers is needed"),
            ('{"mean": 0, "covariance": [1, 0, 0, 1], ' + noise, "a list of 2 numbers is needed"),
            ('{"mean": 0, "covariance": [[1, 0]], ' + noise, "has 1 row, but needs 2"),
            ('{"mean": 0, "covariance": [[1, 2], [2, 1]], ' + noise, "positive definite"),
            ('{"mean": 0, "covariance": 1, "precision": 1, ' + noise, "precision"),
            ('{"mean": 0, "covariance": 1, "shape": 2, ' + noise, "the noise needs either"),
            ('{"mean": 0, "covariance": 1, "shape": 2}', "the noise needs either"),
        ]
        for text, message in cases:
            with self.subTest(text):
                outcome = self.run_command(*FIT, "--features", "x", "--prior", self.write("p.json", text))
                self.assertEqual(outcome.status, 1)
                self.assertRegex(outcome.err, f"^manybayes: p.json: .*{message}")


class Saving(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.fit(TABLE, "--save", "m")

    def contents(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def test_it_never_replaces_an_input(self) -> None:
        (self.folder / "link").symlink_to("t.csv")
        prior = self.prior({"mean": 0, "covariance": 1, "noise_variance": 1})
        before = self.contents()
        self.assert_refused(2, "is the table itself", *FIT, "--save", "./link")
        self.assert_refused(2, "is the prior file itself", *FIT, "--prior", prior, "--save", prior)
        self.assert_refused(2, "is the table itself", "update", "m", "t.csv", "--save-prior", "link")
        self.assert_refused(2, "is the model file itself", "show", "m", "--save-prior", "m")
        self.assert_refused(2, "is the model file itself", *FIT, "--save", "new", "--save-prior", "./new")
        self.assert_refused(2, "is a model file itself", "merge", "m", "--save", "new", "--save-prior", "m")
        with (self.folder / "t.csv").open("rb") as table:
            self.assert_refused(2, "is the table itself", "fit", "-", "--target", "y", "--save", "t.csv", stdin=table)
        self.assertEqual(self.contents(), before)

    def test_a_bad_destination_is_found_before_the_work(self) -> None:
        self.assert_refused(1, "no/m: cannot be written: No such file", *FIT, "--save", "no/m")
        self.assert_refused(1, "is not a regular file", *FIT, "--save", ".")

    def test_no_failure_touches_the_old_model(self) -> None:
        self.write("bad.csv", "y\n1\noops\n")
        before = self.contents()
        self.assert_refused(1, "oops", "fit", "bad.csv", "--target", "y", "--save", "m")
        self.assert_refused(1, "oops", "update", "m", "bad.csv")
        for job in ((*FIT, "--by", "k", "--save", "m"), ("update", "m", "t.csv"), ("merge", "m", "m", "--save", "m")):
            with (self.folder / "bad.csv").open("rb") as read_only:
                self.assert_refused(1, "standard output cannot be written", *job, stdout=read_only)
            outcome = self.run_command(*job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
            self.assertEqual(outcome.status, 1)
            self.assertIn("m: cannot be written: File too large", outcome.err)
        self.assertEqual(self.contents(), before)

    def test_updates_of_one_file_take_turns_and_lose_no_rows(self) -> None:
        def start(*words: str) -> subprocess.Popen[bytes]:
            pipe = subprocess.PIPE
            job = subprocess.Popen([COMMAND, *words], cwd=self.folder, stdin=pipe, stdout=pipe, stderr=pipe)
            self.addCleanup(job.kill)
            return job

        self.fit(TABLE, "--save", "shard")
        first = start("update", "m", "-")
        assert first.stdin
        # More than a pipe holds, so this returns only once the command has locked and loaded the file.
        first.stdin.write(b"y\n" + b"1\n" * 100_000)
        others = [start("update", "m", "t.csv"), start("merge", "m", "shard", "--save", "m")]
        for job in others:
            assert job.stderr
            self.assertIn(b"m: waiting for another command", job.stderr.readline())
        for job in (first, *others):
            job.communicate()
            self.assertEqual(job.returncode, 0)
        self.assertEqual(self.succeed("show", "m").column("rows"), ["100009"])

    def test_a_closed_pipe_ends_quietly_and_still_saves(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        refit = (*FIT, "--by", "k", "--prior", "flat", "--save", "m")
        self.assertEqual(self.succeed(*refit, stdout=writer).err, "t.csv: used 3 rows\n")
        self.assertEqual(self.succeed("predict", "m", "t.csv", stdout=writer).err, "")
        self.assertEqual(self.succeed("show", "m").column("k"), ["a"])


if __name__ == "__main__":
    main()
