"""--verify, on a build of the command whose backend is slightly wrong."""

from harness import BACKEND, CommandTest, main


class WrongBackend(CommandTest):
    def test_every_command_fails_and_the_old_model_stays(self) -> None:
        self.fit("y\n1\n2\n4\n", "--save", "m")
        old = (self.folder / "m").read_bytes()
        refit = ("fit", self.write("new.csv", "y\n5\n6\n8\n"), "--target", "y", "--save", "m")
        changes = (refit, ("update", "m", "new.csv"), ("merge", "m", "m", "--save", "m"))
        for words in (*changes, ("show", "m"), ("predict", "m", "t.csv")):
            outcome = self.run_command(*words, "--backend", BACKEND, "--verify")
            self.assertEqual(outcome.status, 1, outcome.err)
            self.assertRegex(outcome.err, r"model 0 .* in mean .*\nmanybayes: verification failed: 1 of")
        self.assertEqual((self.folder / "m").read_bytes(), old)


if __name__ == "__main__":
    main()
