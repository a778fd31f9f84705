"""Bad usage and bad prior files."""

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
            ((), "must be fit, predict, update, merge, drop, show, population, path, backtest or info"),
            (("fitt", "t.csv"), "must be fit, predict, update, merge, drop, show, population, path, backtest or info"),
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
            ((*FIT, "--family", "gamma"), "--family"),
            ((*FIT, "--common-noise", "--prior", "flat"), "needs the pooled --prior"),
            ((*FIT, "--common-noise", "--family", "logistic"), "have no noise"),
            ((*FIT, "--weights", "x", "--family", "logistic"), "logistic models take none"),
            ((*FIT, "--offset", "x"), "needs a --family other than gaussian"),
            ((*FIT, "--exposure", "x", "--family", "logistic"), "needs the poisson or negative-binomial --family"),
            ((*FIT, "--trials", "x", "--family", "poisson"), "--trials needs the logistic --family"),
            ((*FIT, "--method", "laplace"), "linear models are exact"),
            ((*FIT, "--method", "reml", "--family", "student-t"), "have only bayes and laplace"),
            ((*FIT, "--half-life", "3"), "--half-life needs --time"),
            ((*FIT, "--as-of", "3"), "--as-of needs --half-life"),
            ((*FIT, "--time", "x", "--half-life", "3", "--time-format", "%Y-%M-%d"), "%M the minute"),
            ((*FIT, "--trials", "x"), "needs the logistic --family"),
            ((*FIT, "--categories", "x"), '--categories names "x", but the features are none'),
            ((*FIT, "--time", "x", "--half-life", "0"), '"0" is not a positive number'),
            ((*FIT, "--time", "x", "--half-life", "3m"), "one of the units s, min, h"),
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


if __name__ == "__main__":
    main()
