"""Model files as the safetensors package sees them, and the kept files as this package does."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open
from safetensors.numpy import load_file

import manybayes as mb

VERSION_1 = Path(__file__).resolve().parents[2] / "tests" / "compat" / "version_1"
KINDS = {"summary": mb.Summary, "posterior": mb.Posterior}


def unpacked(triangle):
    order = int((2 * len(triangle)) ** 0.5)
    matrix = np.zeros((order, order))
    matrix[np.triu_indices(order)] = triangle
    return matrix


def contents(path):
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    return metadata, {name: (each.dtype, each.shape, each.tobytes()) for name, each in load_file(path).items()}


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.model")), ids=lambda path: path.stem)
def test_a_kept_file_opens_and_loses_nothing_when_it_is_saved_again(path, tmp_path):
    metadata, tensors = contents(path)
    assert (metadata["format"], metadata["version"]) == ("manybayes", "1")
    models, attachments = KINDS[metadata["kind"]].load_with_attachments(path)
    models.save(tmp_path / "again", attachments)
    later_metadata, later_tensors = contents(tmp_path / "again")
    if metadata.get("family") == "logistic" and "site" not in tensors:  # These files gain what updates need.
        for name in "exposure", "site", "ages":
            later_tensors.pop(name, None)
        del metadata["checksum"], later_metadata["checksum"]
    assert (later_metadata, later_tensors) == (metadata, tensors)


def test_the_tensors_give_the_posterior_as_the_documentation_says():
    tensors = load_file(VERSION_1 / "summary.model")
    data, factor = unpacked(tensors["triangles"][1]), unpacked(tensors["prior_factor"][0])
    stacked = np.vstack([data, np.column_stack([factor, factor @ tensors["prior_mean"][0]])])
    assert_allclose(np.linalg.lstsq(stacked[:, :-1], stacked[:, -1])[0], [82 / 19, 2 / 19])
    assert list(tensors["prior_noise"][0]) == [0, 3, 2]
    (_, start), (middle, end), _ = tensors["key_ends"]
    text = tensors["key_text"].tobytes()
    assert (text[start:middle].decode(), text[middle:end].decode()) == ("Zoë", "07")


def test_a_file_of_no_models_opens(tmp_path):
    mb.Summary(0, 2).save(tmp_path / "model", mb.Attachments(keys=mb.KeyIndex(3)))
    tensors = load_file(tmp_path / "model")
    assert (tensors["triangles"].shape, tensors["key_ends"].shape) == ((0, 6), (0, 3))


def test_a_kept_table_answers_for_keys_that_are_values():
    models = mb.GroupedRegression.load(VERSION_1 / "python_table.model")
    queries = pd.DataFrame({"store": [7, 7, 8], "opened": pd.Timestamp("2020-03-04"), "shelf": ["low", "top", "top"]})
    assert_allclose(models.predict(queries)["mean"], [2, 7, 12])
