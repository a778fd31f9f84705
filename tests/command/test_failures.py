"""Bad usage, bad prior files, and what a job that fails leaves behind."""

import os
import resource

from harness import CommandTest, main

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
            ((), "must be fit, predict, show or info"),
            (("fitt", "t.csv"), "must be fit, predict, show or info"),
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
        ]
        for words, message in cases:
            with self.subTest(message):
                self.assert_refused(2, message, *words)

    def test_a_file_that_will_not_do_exits_with_1(self) -> None:
        self.assert_refused(1, "t.csv: cannot be opened: No such file", *FIT)
        self.assert_refused(1, '"falt" is neither "flat" nor a file', *FIT, "--prior", "falt")
        self.assert_refused(1, ".: cannot be read: Is a directory", "fit", ".", "--target", "y")
        self.assert_refused(1, "t.csv: is not a model file", "predict", self.write("t.csv", TABLE), "m")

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
        with (self.folder / "t.csv").open("rb") as table:
            self.assert_refused(2, "is the table itself", "fit", "-", "--target", "y", "--save", "t.csv", stdin=table)
        self.assertEqual(self.contents(), before)

    def test_a_bad_destination_is_found_before_the_work(self) -> None:
        self.assert_refused(1, "no/m: cannot be written: No such file", *FIT, "--save", "no/m")
        self.assert_refused(1, "is not a regular file", *FIT, "--save", ".")

    def test_no_failure_touches_the_old_model(self) -> None:
        self.write("bad.csv", "y\n1\noops\n")
        before = self.contents()
        refit = (*FIT, "--by", "k", "--save", "m")
        self.assert_refused(1, "oops", "fit", "bad.csv", "--target", "y", "--save", "m")
        with (self.folder / "bad.csv").open("rb") as read_only:
            self.assert_refused(1, "standard output cannot be written", *refit, stdout=read_only)
        outcome = self.run_command(*refit, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertEqual(outcome.status, 1)
        self.assertIn("m: cannot be written: File too large", outcome.err)
        self.assertEqual(self.contents(), before)

    def test_a_closed_pipe_ends_quietly_and_still_saves(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.succeed(*FIT, "--by", "k", "--save", "m", stdout=writer).err, "t.csv: used 3 rows\n")
        self.assertEqual(self.succeed("predict", "m", "t.csv", stdout=writer).err, "")
        self.assertEqual(self.succeed("show", "m").column("k"), ["a"])


if __name__ == "__main__":
    main()
