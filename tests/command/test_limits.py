"""Files that are damaged, hostile or past a limit are refused, and ordinary jobs run, in 1 GB of address space."""

import ctypes
import json
import math
import mmap
import os
import resource
import struct
import subprocess
from pathlib import Path
from typing import Any

from harness import COMMAND, CommandTest, Outcome, main, skip

TABLE = "k,x,y\n" + "".join(f"{row % 2000},{row % 7},{row * row % 11}\n" for row in range(20_000))
COLUMNS = ("--target", "y", "--features", "x", "--by", "k")
MIB = 1 << 20


def confine() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    # Many times what any case needs. It only turns a job that would never end into a failure.
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


class Confined(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("t.csv", TABLE)

    def run_command(self, *words: str, **options: Any) -> Outcome:
        return super().run_command(*words, preexec_fn=confine, **options)

    def assert_file_refused(self, name: str, cause: str, *words: str, **options: Any) -> None:
        """In one short line that starts with the file's name."""
        with self.subTest(cause):
            outcome = self.run_command(*words, **options)
            self.assertEqual((outcome.status, outcome.out), (1, ""), outcome.err)
            self.assertTrue(outcome.err.startswith(f"manybayes: {name}:"), outcome.err)
            self.assertIn(cause, outcome.err)
            self.assertTrue(len(outcome.err) < 2000 and outcome.err[:-1].isprintable(), outcome.err)


class OrdinaryJobs(Confined):
    def test_they_run_with_any_number_of_threads(self) -> None:
        alone = self.succeed("fit", "t.csv", *COLUMNS, "--threads", "1")
        for threads in ("0", "64", "4096"):
            with self.subTest(threads):
                many = ("--threads", threads)
                self.assertEqual(self.succeed("fit", "t.csv", *COLUMNS, "--save", "m", *many).out, alone.out)
                self.assertEqual(self.succeed("predict", "m", "t.csv", *many).out.count("\n"), 20_001)
                self.assertEqual(self.succeed("update", "m", "t.csv", "--again", *many).column("rows")[0], "20")
                merged = self.succeed("merge", "m", "m", "--save", "m", "--again", *many)
                self.assertEqual(merged.column("rows")[0], "40")

    def test_the_most_features_run_and_one_more_is_refused(self) -> None:
        names = [f"x{j}" for j in range(1024)]
        self.write("t.csv", ",".join(["y", *names]) + "\n" + "1025," + ",".join("1" * 1024) + "\n")
        job = ("fit", "t.csv", "--target", "y", "--features", ",".join(names), "--threads", "64")
        prior = self.prior({"mean": 0, "covariance": 1, "noise_variance": 1})
        outcome = self.succeed(*job, "--no-intercept", "--prior", prior, "--save", "m")
        self.assert_cells(outcome.rows[0], coef_x0=1, coef_x1023=1)
        self.assert_cells(self.succeed("predict", "m", "t.csv").rows[0], mean=1024)
        self.assert_refused(2, "there are 1025", *job)


class Tables(Confined):
    def assert_table_refused(self, cause: str, table: str) -> None:
        self.assert_file_refused("big.csv", cause, "fit", self.write("big.csv", table), *COLUMNS)

    def test_a_record_may_have_16_mib_and_no_more(self) -> None:
        record = "a,1,2,".ljust(16 * MIB, "z")
        self.assertEqual(self.fit(f"k,x,y,note\n{record}\n").column("rows"), ["1"])
        self.assert_table_refused(":2: the record is longer than 16 MiB", f"k,x,y,note\n{record}zz\n")

    def test_an_unclosed_quote_does_not_swallow_an_endless_table(self) -> None:
        for start, line in (('k,x,y\n"', 2), ('"', 1)):
            script = 'printf %s "$0"; exec yes a,1,2'
            with subprocess.Popen(["sh", "-c", script, start], stdout=subprocess.PIPE) as endless:
                cause = f":{line}: the record is longer than 16 MiB; is a quote left unclosed?"
                self.assert_file_refused("standard input", cause, "fit", "-", *COLUMNS, stdin=endless.stdout)

    def test_millions_of_columns(self) -> None:
        self.assert_table_refused(":1: the record has more than 1048576 cells", "c," * 3_000_000 + "k,x,y\n")
        self.assert_table_refused(":2: the record has more than 1048576 cells", "k,x,y\n" + "1," * 3_000_000 + "\n")

    def test_the_search_for_a_header_ends(self) -> None:
        for line, cause in (
            ("", "has no header in its first 10000 lines"),
            ("," * 100_000, "there is no column"),
            ("é," * 40_000, "there is no column"),
        ):
            with subprocess.Popen(["yes", line], stdout=subprocess.PIPE) as endless:
                self.assert_file_refused("standard input", cause, "fit", "-", *COLUMNS, stdin=endless.stdout)

    def test_a_letter_with_a_million_accents(self) -> None:
        letter = "a" + "\u0301\u0316" * 500_000  # Putting them in order would take hours.
        self.assert_table_refused(":1: there is no column", f"{letter}\n")
        self.assertIn(f"\n{letter},1,", self.fit(f"k,y\n{letter},2\n", "--by", "k").out)

    def test_what_is_no_table(self) -> None:
        self.assert_file_refused("/dev/zero", "longer than 16 MiB", "fit", "/dev/zero", *COLUMNS)
        self.assert_file_refused("/dev/null", "is empty", "fit", "/dev/null", *COLUMNS)
        self.assert_file_refused(".", "Is a directory", "fit", ".", *COLUMNS)

    def test_one_that_was_cut_inside_a_row(self) -> None:
        self.assert_table_refused(":3: the row has 2 cells", "k,x,y\na,1,2\nb,1")
        self.assert_table_refused(":3: column 1 opens a quote that is never closed", 'k,x,y\na,1,2\n"b')


class PriorFiles(Confined):
    def assert_prior_refused(self, cause: str, text: str | bytes) -> None:
        self.assert_file_refused("p.json", cause, "fit", "t.csv", *COLUMNS, "--prior", self.write("p.json", text))

    def test_one_that_is_cut_short_altered_or_newer(self) -> None:
        self.succeed("fit", "t.csv", *COLUMNS, "--save-prior", "p.json")
        whole = (self.folder / "p.json").read_bytes().strip()
        for length in (0, 1, len(whole) // 2, len(whole) - 1):
            self.assert_prior_refused("is not JSON in UTF-8", whole[:length])
        self.assert_prior_refused("is not JSON in UTF-8", whole.replace(b"mean", b"m\xff\x9ban"))
        self.assert_prior_refused("is not JSON in UTF-8", whole + b"\0" + whole)
        self.assert_prior_refused('"version" is not a field of a prior', b'{"version": 2,' + whole[1:])

    def test_huge_and_deep_json(self) -> None:
        more = "it holds more than a prior does"
        self.assert_prior_refused(more, "[" * MIB)
        self.assert_prior_refused(more, '{"mean": [' + "0," * 6 * MIB + "0]}")
        self.assert_prior_refused(more, '{"mean": [' + "{}," * 900_000 + "0]}")
        self.assert_prior_refused("number overflow", '{"mean": 1' + "0" * MIB + "}")
        self.assert_prior_refused(more, '{"mean":' + "\n" * 60 * MIB + "x")
        self.assert_prior_refused(
            "has 1025 rows, but needs 2", json.dumps({"mean": 0, "precision": [[1] * 1025] * 1025, "noise_variance": 1})
        )

    def test_what_is_no_prior(self) -> None:
        for name, cause in (("/dev/zero", "is longer than"), (".", "Is a directory")):
            self.assert_file_refused(name, cause, "fit", "t.csv", *COLUMNS, "--prior", name)


def with_header(header: str) -> bytes:
    return struct.pack("<Q", len(header)) + header.encode()


def claiming(models: int, features: int, priors: int) -> bytes:
    """The header of a posterior, laid out as it should be."""
    metadata = {"format": "manybayes", "version": "1", "kind": "posterior", "family": "gaussian", "checksum": "0" * 16}
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, dtype, shape in (
        ("rows", "F64", [models]),
        ("log_weights", "F64", [models]),
        ("rejected_rows", "I64", [models]),
        ("prior_mean", "F64", [priors, features]),
        ("prior_factor", "F64", [priors, features * (features + 1) // 2]),
        ("prior_noise", "F64", [priors, 3]),
        ("triangles", "F64", [models, (features + 1) * (features + 2) // 2]),
        ("prior_index", "I32", [models + 1]),
        ("latest_rejected", "U8", [models]),
    ):
        begin, end = end, end + math.prod(shape) * int(dtype[1:]) // 8
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
    return with_header(json.dumps(header))


class ModelFiles(Confined):
    def assert_model_refused(self, cause: str, content: bytes) -> None:
        self.assert_file_refused("bad", cause, "show", self.write("bad", content))

    def test_no_command_takes_or_changes_one_that_is_cut_short_altered_or_newer(self) -> None:
        self.succeed("fit", "t.csv", *COLUMNS, "--save", "m")
        whole = (self.folder / "m").read_bytes()
        jobs = [("show", "bad"), ("predict", "bad", "t.csv"), ("update", "bad", "t.csv")]
        for cause, content in (
            ("is not a model file", b""),
            ("is cut short", whole[:100]),
            ("is cut short", whole[:-1]),
            ("its checksum does not match", whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]),
            ('has version "2"', whole.replace(b'"version":"1"', b'"version":"2"')),
        ):
            self.write("bad", content)
            for job in (*jobs, ("merge", "m", "bad", "--save", "m")):
                self.assert_file_refused("bad", cause, *job)
            self.assertEqual([(self.folder / name).read_bytes() for name in ("bad", "m")], [content, whole])

    def test_a_header_that_claims_more_than_the_file_has(self) -> None:
        self.assert_model_refused("is not a model file", struct.pack("<Q", 2**63) + b"{}")
        self.assert_model_refused("cannot hold 1099511627776 models", claiming(2**40, 1, 2))
        self.assert_model_refused("is cut short", claiming(500, 1024, 2))
        self.assert_model_refused("is cut short", claiming(1, 1024, 2**31 - 1))
        self.assert_model_refused("not of 1 to 1024 features", claiming(1, 1025, 2))

    def test_more_priors_than_memory_holds(self) -> None:
        header = claiming(1, 1024, 250)
        data_bytes = json.loads(header[8:])["latest_rejected"]["data_offsets"][1]
        os.truncate(self.folder / self.write("bad", header), len(header) + data_bytes)  # It takes no room.
        self.assert_file_refused("bad", "its checksum does not match", "show", "bad")

        # Its zeros are flat priors, so with the right checksum it is a sound file.
        xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        xxh3.restype = ctypes.c_uint64
        with (self.folder / "bad").open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
            checksum = xxh3(ctypes.byref(ctypes.c_char.from_buffer(content)), ctypes.c_size_t(len(content)))
            content[: len(header)] = header.replace(b"0" * 16, b"%016x" % checksum)
        self.assert_refused(1, "manybayes: out of memory", "show", "bad")

    def test_huge_and_deep_json(self) -> None:
        self.assert_model_refused("is not a model file", with_header("{" + " " * 4 * MIB + "}"))
        for header in ('{"a":' + "[" * MIB + "]" * MIB + "}", '{"a":' * 500_000, '{"a":[' + "{}," * MIB + "0]}"):
            self.assert_model_refused("is not a model file", with_header(header))

    def test_what_is_no_regular_file_is_neither_read_nor_waited_for(self) -> None:
        os.mkfifo(self.folder / "pipe")
        for name in ("pipe", ".", "/dev/zero"):
            for job in (("show", name), ("update", name, "t.csv"), ("merge", name, "--save", "m")):
                self.assert_file_refused(name, "is not a regular file", *job)
        self.assert_file_refused("pipe", "is not a regular file", "fit", "t.csv", *COLUMNS, "--save", "pipe")


if __name__ == "__main__":
    if b"san_init" in Path(COMMAND).read_bytes():
        skip("a sanitizer reserves more address space than the cap")
    main()
