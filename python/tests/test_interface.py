"""What is public, and that it stays so."""

import inspect
import pickle
import pickletools
import runpy
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import manybayes as mb
import manybayes.dask
import manybayes.plots
from manybayes.sklearn import ManyBayesRegressor, grouped_scorer

MODULES = [mb, mb.dask, mb.plots, mb.sklearn]
TABLE = pd.DataFrame({"key": [1, 2, 3] * 4, "x": range(12), "y": [0, 1, 1, 0, 1, 0, 1, 1, 0, 0, 1, 1]})


def test_the_frozen_client_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="__main__|manybayes")
        runpy.run_path(str(Path(__file__).parents[2] / "tests/compat/client.py"), run_name="__main__")


def public_functions():
    for module in MODULES:
        for thing in (getattr(module, name) for name in module.__all__):
            members = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else [("", thing)]
            for name, function in members:
                ours = (getattr(function, "__module__", None) or "").startswith("manybayes")
                if ours and (name == "__init__" or not name.startswith("_")):
                    yield f"{thing.__name__}.{name}", function


def test_options_are_given_by_keyword():
    """But for these few, which a reader can tell without their names."""
    plain = {"attachments", "columns", "column", "draws", "index", "k", "loss", "sample_weight", "term", "x", "y"}
    found = {
        f"{name}({parameter.name})"
        for name, function in public_functions()
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is not parameter.empty and parameter.kind != parameter.KEYWORD_ONLY
        if parameter.name not in plain
    }
    assert len(dict(public_functions())) > 80
    assert found == set()


def test_pickles_name_nothing_private():
    context = mb.Context.cpu().verifying()
    summary = mb.Summary(3, 1, context=context).update(TABLE[["x"]], TABLE["y"])
    table = TABLE.assign(day=pd.Timestamp("2024-01-01", tz="UTC"), kind=pd.Categorical(["a"] * 12, ordered=True))
    things = [
        *(summary, summary.pool_segments([0, 0, 0]), summary.condition(mb.Prior.flat(1)).describe()),
        *(context.verification(), mb.Summary(1, 1).context, mb.Status.ok, mb.NothingToPool("none")),
        mb.GroupedRegression(by=["key", "day", "kind"], target="y", prior="flat").fit(table),
        mb.GroupedClassifier(target="y", features="x", prior=mb.Prior.logistic([0, 0], covariance=1)).fit(table),
        ManyBayesRegressor().fit(TABLE[["x"]], TABLE["y"], groups=TABLE["key"]),
        grouped_scorer(r2_score),
    ]
    content = pickle.dumps(things, protocol=2)  # Which spells each name in one piece.
    named = {name for code, name, _ in pickletools.genops(content) if code.name == "GLOBAL"}
    public = {f"{module.__name__} {name}" for module in MODULES for name in module.__all__}
    assert {name for name in named - public if name.startswith(("manybayes", "narwhals", "pandas"))} == set()
    assert [type(thing) for thing in pickle.loads(content)] == [type(thing) for thing in things]


def test_a_pickle_from_a_later_release_is_refused():
    state = mb.GroupedRegression(target="y").__getstate__()
    with pytest.raises(mb.FileError, match="needs a later release"):
        mb.GroupedRegression(target="y").__setstate__(state | {"version": 2})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mb.Posterior(1.0, mb.Prior.flat(1)), "as an integer"),
        (lambda: mb.Posterior.from_priors([mb.Prior.flat(1)]), "priors must be of type PriorTable, not list"),
        (lambda: mb.Summary(1, 1).to_bytes(mb.KeyIndex()), "attachments must be of type Attachments"),
        (lambda: mb.Summary(1, 1).to_bytes(mb.Attachments(keys=["a"])), "keys must be of type KeyIndex"),
        (lambda: mb.Summary(1, 1).update(np.array([["1"]], dtype=object), [1]), "x must hold real numbers"),
        (lambda: mb.GroupedRegression(target="y", features={"a", "b"}), "features must be a column's name or a list"),
        (lambda: mb.GroupedRegression(target="y", features="a", categories=["a"]), "categories must be a dict"),
        (lambda: mb.GroupedRegression(target="y", context="cpu"), "context must be of type Context, not str"),
        (lambda: mb.GroupedRegression(target="y", intercept="no"), "must be True or False"),
        (lambda: pickle.dumps(mb.dask.ShardedModels(mb.GroupedRegression(by="a", target="y"), shards=1)), "use save"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()
