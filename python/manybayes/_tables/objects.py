"""Columns of Python's own objects, which the table engine takes as texts."""

import datetime as dt
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manybayes import _native
from manybayes._columns import Texts

_VALUES = numbers.Real | Decimal | np.bool_ | dt.date | np.datetime64


def text_of(value: object) -> str:
    """Empty for any kind of null."""
    pandas = sys.modules.get("pandas")
    if value is None or (pandas is not None and value is pandas.NA) or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, dt.date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def coded_objects(
    name: str, distinct: Sequence[Any], codes: NDArray[Any], *, labels: bool, categories: bool = False
) -> Texts:
    """`labels` says that they are keys or categories, of which no two may be confused."""
    codes = np.ascontiguousarray(codes, dtype=np.int64)
    if set(map(type, distinct)) <= {str}:
        return Texts(list(distinct), codes, are_categories=categories)
    if any(isinstance(value, list | dict | set | np.ndarray | complex) for value in distinct):
        raise TypeError(f'column "{name}" has objects of other types, but must hold texts, numbers or dates')
    for value in distinct if labels else ():
        if isinstance(value, float | np.floating) and abs(value) >= 2.0 ** (np.finfo(type(value)).nmant + 1):
            raise ValueError(
                f'column "{name}" holds {value}, which is too large for a float to tell from its neighbours; '
                "read it as integers or as text"
            )
    texts = list(map(text_of, distinct))
    values = [place for place, value in enumerate(distinct) if isinstance(value, _VALUES) and texts[place]]
    are_values = 0 < len(values) == sum(map(bool, texts))
    if labels and values and not are_values:
        _spell_like_texts(name, texts, values)
    return Texts(texts, codes, are_values=are_values, are_categories=categories)


def _spell_like_texts(name: str, texts: list[str], values: list[int]) -> None:
    """`read_csv` types a long file in pieces, so that 007 is a number in some of them and a text in others."""
    usual = _native.usual_spellings([text.encode(errors="replace").decode().strip() for text in texts])
    spellings: dict[str, set[str]] = {}
    for place in set(range(len(texts))) - set(values):
        spellings.setdefault(usual[place], set()).add(texts[place].strip())
    for place in values:
        texts[place], *others = sorted(spellings.get(usual[place], {usual[place]}))
        if others:
            raise ValueError(
                f'column "{name}" holds the value {usual[place]}, which could be its "{texts[place]}" or its '
                f'"{others[0]}"; read it as text'
            )
