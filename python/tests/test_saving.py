"""Files and pickles."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import manybayes as mb

RANDOM = np.random.default_rng(5)
X, Y = RANDOM.normal(size=(30, 2)), RANDOM.uniform(size=30)
PRIORS = [
    mb.Prior.normal([1, 2], covariance=[[2, 0.3], [0.3, 1]], noise_variance=0.1),
    mb.Prior.normal_inverse_gamma([0, 1], precision=[0, 3], shape=2, scale=0.5),
    mb.Prior.logistic([0, 0], precision_factor=0.7),
    mb.Prior.flat(2),
]


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def assert_same(one, other):
    np.testing.assert_equal(vars(one.describe()), vars(other.describe()))


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("prior", PRIORS)
def test_a_duplicate_has_every_bit_and_a_life_of_its_own(prior, duplicate):
    assert [duplicate(prior) == other for other in PRIORS] == [prior is other for other in PRIORS]
    original = mb.Posterior(3, prior, context=mb.Context.reference(), state="float32", half_life=4).fit(X, Y, times=Y)
    twin = duplicate(original).update(X, Y, times=Y + 1)
    assert twin.context.name == "reference"
    assert np.all(twin.times > original.times)
    assert_same(twin, original.update(X, Y, times=Y + 1))


def test_the_rest_pickles_too():
    summary = mb.Summary(3, 2).update(X, Y)
    table = mb.PriorTable(PRIORS[:2], [1, 0, 1])
    assert_same(pickled(summary).condition(pickled(table)), summary.condition(table))
    assert pickled(summary).context is summary.context
    assert pickled(pooled := summary.pool()) == pooled
    assert_array_equal(pickled(summary.maximum_likelihood()).coefficients, summary.maximum_likelihood().coefficients)

    context = pickled(mb.Context.cpu(threads=3).verifying(sample=2))
    mb.Summary(5, 1, context=context)
    assert (context.hardware.split(",")[0], context.verification().models) == ("3 threads", 2)

    keys = mb.KeyIndex(2)
    keys.insert([b"not UTF-8 \xff", "é"], ["", "x"])
    assert list(pickled(keys).find(["é", b"not UTF-8 \xff"], ["x", None])) == [1, 0]
    assert len(pickled(mb.KeyIndex())) == 0


def test_a_file_keeps_its_attachments(tmp_path):
    path = tmp_path / "modèle"
    keys = mb.KeyIndex()
    keys.insert(["a", "b", "c"])
    roles = mb.ColumnRoles(
        target="y", features=["x"], intercept=True, keys=["shop"], weights="w", counts="n", time="day", dates=True
    )
    summary = mb.Summary(3, 2, half_life=2).update(X, Y, times=Y)
    summary.save(path, mb.Attachments(keys=keys, columns=roles, prior=PRIORS[1], pooled="common"))

    loaded, found = mb.Summary.load_with_attachments(path)
    assert (found.keys.texts(), found.columns, found.prior, found.pooled) == (keys.texts(), roles, PRIORS[1], "common")
    assert mb.file_kind(path) == "summary"
    assert_same(mb.Posterior.load(path), loaded.condition(PRIORS[1]))

    summary.condition(PRIORS[0]).save(str(path))
    assert (mb.file_kind(path), mb.Posterior.load_with_attachments(path)[1]) == ("posterior", mb.Attachments())


def test_bad_files_and_pickles_are_refused(tmp_path):
    summary = mb.Summary(3, 2).update(X, Y)
    with pytest.raises(mb.FileError, match="No such file"):
        mb.Summary.load(tmp_path / "absent\udcff")
    with pytest.raises(OSError, match="cannot be written"):
        summary.save(tmp_path / "absent" / "model")
    with pytest.raises(ValueError, match="null character"):
        summary.save(f"{tmp_path}/model\0.new")
    assert not list(tmp_path.iterdir())

    content = pickle.dumps(summary)
    with pytest.raises(mb.FileError, match="checksum"):
        pickle.loads(content.replace(np.float64(10).tobytes(), np.float64(11).tobytes()))
