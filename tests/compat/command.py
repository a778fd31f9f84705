"""A script written for version 1.0 of the command, which every later version must satisfy. Never edit it.

It uses every flag, and its numbers were worked out on paper. Usage: command.py COMMAND
"""

import csv
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMPUTING = "--backend cpu --threads 1 --verify"
READING = "--delimiter ; --decimal , --encoding WINDOWS-1252"
PREDICTED = "mean,variance,epistemic_variance,aleatoric_variance,lower,upper"
Z_975 = 1.959963984540054


def run(words, status=0, stdin=""):
    done = subprocess.run([sys.argv[1], *words.split()], input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{words} ended with {done.returncode}: {done.stderr}"
    return done.stdout


def expect(words, *rows, header=None, error=1e-9, stdin=""):
    lines = run(words, stdin=stdin).splitlines()
    assert header in (None, lines[0]), f"{words} printed the columns {lines[0]}"
    assert len(lines) == 1 + len(rows), f"{words} printed {lines}"
    for got, right in zip(csv.DictReader(lines), rows):
        for name, value in right.items():
            same = got[name] == value if isinstance(value, str) else abs(float(got[name]) - value) <= error
            assert same, f"{words} gave {got[name]} for {name}, not {value}"


def linear_models():
    # Under the unit prior these rows give the mean (0.8, 0.6) and the covariance [6 -3; -3 4] / 15.
    Path("line.csv").write_text("k,x,y,half,two\n07,0,1,0.5,2\n07,1,2,0.5,2\n07,2,2,0.5,2\n07,NA,9,1,1\n")
    Path("unit.json").write_text('{"mean": 0, "covariance": 1, "noise_variance": 1}')
    header = "k,rows,status,coef_intercept,se_intercept,coef_x,se_x,noise_sd,dof,log_evidence"
    line = {"k": "07", "rows": 3, "status": "ok", "coef_intercept": 0.8, "se_intercept": math.sqrt(0.4), "coef_x": 0.6}
    line |= {"noise_sd": 1, "dof": "inf", "log_evidence": -(3 * math.log(2 * math.pi) + math.log(15) + 1.4) / 2}
    fit = "fit line.csv --target y --features x --by k"
    expect(f"{fit} --prior unit.json --family gaussian --save a.model {COMPUTING}", line, header=header)
    expect(f"show a.model --save-prior again.json {COMPUTING}", line, header=header)
    assert json.loads(Path("again.json").read_text()).keys() >= {"mean", "precision_factor", "noise_variance"}
    expect(f"{fit} --prior again.json --weights half --counts two", {"rows": 6, "coef_x": 0.6})
    expect(f"{fit} --prior flat --backend reference", {"coef_x": 0.5, "dof": 1, "log_evidence": ""})
    expect(f"{fit} --prior flat --no-intercept --backend auto", {"coef_x": 1.2})

    known = {"mean": 2.6, "variance": 2.6, "epistemic_variance": 1.6, "upper": 2.6 + Z_975 * math.sqrt(2.6)}
    new = {"k": "7", "mean": 0, "variance": 11, "aleatoric_variance": 1, "status": "new_key"}
    expect(f"predict a.model - {COMPUTING}", known, new, header=f"k,{PREDICTED},status", stdin="k,x\n07,3\n7,3\n")
    expect(
        f"predict a.model - --level {math.erf(math.sqrt(0.5))} --quantile 0.975 {READING}",
        {"lower": 2.6 - math.sqrt(2.6), "quantile": known["upper"]},
        header=f"k,{PREDICTED},status,quantile",
        stdin="k;x\n07;3,0\n",
    )

    twice = {"rows": 6, "coef_x": 24 / 41}
    expect(f"merge a.model a.model --save b.model --save-prior b.json {COMPUTING}", twice, header=header)
    expect(f"update a.model line.csv --keep-last-row --save-prior a.json {COMPUTING}", twice, header=header)
    expect("show a.model", twice)


def pooled_models():
    # A balanced one-way layout: the variance within groups is 2, and that of their means 32 / 3.
    Path("groups.csv").write_bytes("k;y\né;0,0\né;2\nb;4\nb;6\nc;8\nc;10\n".encode("cp1252"))
    Path("none.csv").write_text("k;y\nb;NA\n")
    floor = "--variance-floor 1e-6"
    shrunk = [
        {"k": key, "coef_intercept": mean, "noise_sd": math.sqrt(2)} for key, mean in zip("ébc", (1.375, 5, 8.625))
    ]
    fit = f"fit groups.csv --target y --by k --prior pooled --common-noise --method ml {READING} --keep-last-row"
    expect(f"{fit} {floor} --save c.model --save-prior c.json", *shrunk, error=1e-3)
    expect(f"update c.model none.csv {floor} {READING}", *shrunk, error=1e-3)
    expect(f"merge c.model c.model --save d.model {floor}", *[{"rows": 4}] * 3)


def ageing_models():
    Path("days.csv").write_text("day,y\n01/03/2020,3\n11/03/2020,6\n")
    days = "--time-format %d/%m/%Y"
    fit = f"fit days.csv --target y --prior unit.json --half-life 10d --time day {days}"
    expect(f"{fit} --save e.model", {"rows": 1.5, "coef_intercept": 3})
    later = "--as-of 2020-03-21"
    expect(f"{fit} {later}", {"rows": 0.75})
    expect(f"show e.model {later}", {"rows": 0.75})
    expect(f"predict e.model days.csv {later}", *[{"mean": 15 / 7}] * 2)
    expect(f"merge e.model e.model --save f.model {later}", {"rows": 1.5})
    expect(f"update e.model days.csv {days} {later}", {"rows": 1.5})


def logistic_models():
    Path("clicks.csv").write_text("y,known\n1,1\n1,1\n1,1\n0,1\n")
    expect(
        "fit clicks.csv --target y --family logistic --prior flat --logit-offsets known --method laplace",
        {"coef_intercept": math.log(3) - 1, "se_intercept": math.sqrt(4 / 3), "noise_sd": "", "dof": ""},
        header="rows,status,coef_intercept,se_intercept,noise_sd,dof,log_evidence",
        error=1e-7,
    )


def exit_statuses():
    assert "cpu" in run("info --backend cpu --threads 1")
    assert run("--version") and run("--help") and run("fit --help")
    assert run("fit line.csv --target absent", status=1) == ""
    assert run("fit line.csv", status=2) == ""


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for use in (linear_models, pooled_models, ageing_models, logistic_models, exit_statuses):
        use()
