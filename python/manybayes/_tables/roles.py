"""The features that a table's columns make, and what the first table settles about them."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import narwhals as nw
import numpy as np

from manybayes._attachments import ColumnRoles
from manybayes._tables.frames import Column, Frame, bad_cell, find_column, get_column, type_name
from manybayes._tables.labels import Labels, holds_values, read_labels
from manybayes._tables.spelling import MISSING, NUMBER, spell, usual_spellings, values_of
from manybayes._tables.times import holds_dates

Categories: TypeAlias = Mapping[str, Iterable[object] | None]
"""Features that are to be categorical, each with its categories, or with None to have them found."""

MAX_FEATURES = 1024

_AMOUNT = re.compile(r"[-+]?[$€£¥]?\s?[-+]?\d[\d.,'\s]*[%$€£¥]?")
"""A number as it is written for people, such as 1,5 or $1,200."""


def column_names(roles: ColumnRoles) -> list[str]:
    single = (roles.target, roles.weights, roles.counts, roles.time, roles.logit_offsets)
    return [*roles.keys, *roles.features, *filter(None, single)]


def query_roles(roles: ColumnRoles, *, own_times: bool) -> ColumnRoles:
    """Those of the columns that `predict` reads."""
    return dataclasses.replace(roles, target="", counts="", time=roles.time if own_times else "")


def baselines(roles: ColumnRoles, column: str) -> int:
    """How many of a categorical column's first categories have no feature: 1 or 0."""
    return int(roles.intercept or column != next(name for name in roles.features if name in roles.categories))


def term_names(roles: ColumnRoles) -> list[str]:
    """One for each coefficient."""
    terms = ["intercept"] if roles.intercept else []
    for column in roles.features:
        if column in roles.categories:
            terms += [f"{column}[{category}]" for category in roles.categories[column][baselines(roles, column) :]]
        else:
            terms.append(column)
    return distinct_names(terms)


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name that is taken, or that came earlier, gets underscores appended."""
    used, distinct = set(taken), []
    for name in names:
        while name in used:
            name += "_"
        used.add(name)
        distinct.append(name)
    return distinct


def spelt_categories(categories: Categories) -> dict[str, tuple[str, ...] | None]:
    if not isinstance(categories, Mapping):
        raise TypeError(f"categories must be a dict such as {{'shelf': None}}, not {type(categories).__name__}")
    spelt = {name: None if given is None else tuple(map(spell, given)) for name, given in categories.items()}
    for name, texts in spelt.items():
        if texts is not None and (
            isinstance(categories[name], str | set) or not 0 < len(set(texts) - {""}) == len(texts)
        ):
            raise ValueError(f"the categories of {name!r} must be a list of distinct values, none of them empty")
    return spelt


def settle_roles(frame: Frame, roles: ColumnRoles, declared: Mapping[str, Sequence[str] | None]) -> ColumnRoles:
    """Finds which features are categorical, with all the categories in the table, and which columns hold values."""
    categories = {}
    for name in roles.features:
        column = get_column(frame, name)
        if (given := declared.get(name)) is not None:
            categories[name] = given
        elif name in declared or column.dtype in (nw.Categorical, nw.Enum):
            categories[name] = _found_categories(column, read_labels(column))
        elif column.dtype.is_temporal():
            raise _neither_numbers_nor_texts(column)
        elif not column.dtype.is_numeric() and column.dtype != nw.Boolean:
            labels = read_labels(column)
            if not _holds_numbers(column, labels):
                if holds_values(column) or column.dtype == nw.Unknown:
                    raise _neither_numbers_nor_texts(column)
                categories[name] = _found_categories(column, labels)
    by_value = [name for name in (*roles.keys, *categories) if holds_values(get_column(frame, name))]
    for name in categories.keys() & by_value:
        usual = usual_spellings(categories[name])
        categories[name] = tuple(dict.fromkeys(usual.get(text, text) for text in categories[name]))
    time = find_column(frame, roles.time)
    dates = roles.dates or (time is not None and holds_dates(time))
    return dataclasses.replace(roles, categories=categories, by_value=tuple(dict.fromkeys(by_value)), dates=dates)


def check_width(roles: ColumnRoles) -> None:
    features = len(term_names(roles))
    if features == 0:
        raise ValueError("there is nothing to fit with no intercept and no features")
    if features > MAX_FEATURES:
        widths = "".join(f"; {name!r} has {len(texts)} categories" for name, texts in roles.categories.items())
        raise ValueError(f"there are {features} features, but {MAX_FEATURES} is the most{widths}")


def _neither_numbers_nor_texts(column: Column) -> TypeError:
    return TypeError(
        f"feature {column.name!r} has type {type_name(column)}, and holds neither real numbers nor texts; "
        "make it a number, or name it in `categories`"
    )


def _holds_numbers(column: Column, labels: Labels) -> bool:
    """One stray word must not quietly turn a column of prices into categories."""
    texts = [text for text in dict.fromkeys(labels.texts[0]) if text.lower() not in MISSING]
    words = [text for text in texts if not NUMBER.fullmatch(text)]
    if words and 2 * sum(not _AMOUNT.fullmatch(word) for word in words) <= len(texts):
        complaint = (
            "which is not a number, though the column looks like numbers; convert it, or name it in `categories`"
        )
        raise bad_cell(column, labels.first_row_of(words[0]), complaint)
    return not words or (holds_values(column) and set(words) <= {"true", "false"})


def _found_categories(column: Column, labels: Labels) -> tuple[str, ...]:
    """In the column's own order if it has one, and else sorted."""
    found = sorted(set(labels.texts[0]) - {""})
    if not found:
        raise ValueError(f"feature {column.name!r} holds no category; give them in `categories`")
    native = column.to_native()
    if column.implementation.is_pandas_like() and native.dtype.name == "category":
        order = native.cat.categories
    elif isinstance(column.dtype, nw.Enum):
        order = column.dtype.categories
    else:
        values = values_of(found) if holds_values(column) else None
        return tuple(found if values is None else np.array(found, dtype=object)[np.argsort(values)])
    return tuple(filter(set(found).__contains__, dict.fromkeys(map(spell, order))))
