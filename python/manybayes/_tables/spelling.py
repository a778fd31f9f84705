"""The texts that stand for values. Keys and categories are texts in a model file, whatever their type in a table.

The functions take many texts at once, and run Python code only for the unusual ones.
"""

import contextlib
import datetime as dt
import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
MISSING = frozenset({"", "na", "nan", "-nan", "null"})
"""What a missing number or time may be spelt as, in any letter case."""

_BLANKS = " \t\r\n\u00a0"
_INTEGER = re.compile(r"([+-]?)0*(\d+)(\.0*)?", re.ASCII)
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d.*", re.ASCII)
_MAYBE_RESPELT = re.compile(r"(?!(-?[1-9]\d*|\d{4}-\d\d-\d\d)$)([+-]?\.?\d|true$|false$)", re.ASCII | re.IGNORECASE)


def tidied(texts: Sequence[str]) -> list[str]:
    """Without the spaces around them, and with accents composed."""
    return list(map(partial(unicodedata.normalize, "NFC"), map(str.strip, texts, repeat(_BLANKS))))


def replaced(texts: Sequence[str], replacements: Mapping[str, str]) -> list[str]:
    return list(map(replacements.get, texts, texts)) if replacements else list(texts)


def usual_spellings(texts: Sequence[str]) -> dict[str, str]:
    """For each text that is a number, a truth value or a date in an unusual spelling, the usual one."""
    usual = {text: _usual_spelling(text) for text in filter(_MAYBE_RESPELT.match, texts)}
    return {text: spelling for text, spelling in usual.items() if spelling != text}


def spelt_like(known: Sequence[str], texts: Sequence[str], owner: str) -> list[str]:
    """Takes the usual spellings of some values, and gives each the spelling that it has among the known texts."""
    theirs: dict[str, str] = {}
    ours, unchanged = set(texts), set(known)
    for spelling, usual in usual_spellings(known).items():
        if usual in ours and (usual in unchanged or theirs.setdefault(usual, spelling) != spelling):
            raise ValueError(
                f"{owner} holds {usual}, which could be the models' {spelling!r} or their "
                f"{theirs.get(usual, usual)!r}; read it as text"
            )
    return replaced(texts, theirs)


def spell_floats(values: NDArray[np.floating[Any]]) -> list[str]:
    """A whole number is spelt as an integer, since one null makes pandas turn a column of those into floats."""
    whole = np.isfinite(values) & (values == np.trunc(values))
    texts = np.full(len(values), "", dtype=object)
    texts[whole] = list(map(str, map(int, values[whole].tolist())))
    other = ~whole & ~np.isnan(values)
    # By way of its own shortest digits, the float32 nearest to 0.1 is spelt as the float64 is.
    texts[other] = list(map(repr, map(float, values[other].astype(str))))
    return list(texts)


def spell_instants(instants: NDArray[np.datetime64]) -> list[str]:
    """As 2020-03-04 at midnight, and else as 2020-03-04T10:30:00Z."""
    fractions = np.strings.rstrip(np.datetime_as_string(instants, "us"), "0")
    texts = np.strings.add(fractions, "Z").astype(object)
    for unit in ("s", "D"):
        whole = instants == instants.astype(f"datetime64[{unit}]")
        texts[whole] = np.datetime_as_string(instants[whole].astype(f"datetime64[{unit}]"), timezone="UTC")
    texts[np.isnat(instants)] = ""
    return list(texts)


def spell(value: object) -> str:
    """The text for one value of any type, as it would be for a column of that type."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if is_null(value):
        return ""
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return spell_floats(np.array([float(value) if isinstance(value, Decimal) else value]))[0]
    if isinstance(value, dt.date | np.datetime64):
        return spell_instants(np.array([instant_of(value)]))[0]
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    return tidied([str(value)])[0]


def spell_each(values: list[Any], keys_of: str | None = None) -> list[str]:
    """If they are keys, `keys_of` says whose, and one that could be confused with another is refused."""
    if set(map(type, values)) <= {str}:
        return tidied(values)
    for value in filter(flaw_as_key, values) if keys_of else ():
        raise ValueError(f"{keys_of} holds {value!r:.70}, {flaw_as_key(value)}")
    return list(map(spell, values))


def is_null(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def flaw_as_key(value: object) -> str:
    """Why a value's text might also be another's, or could not be saved. Empty for all ordinary values."""
    if isinstance(value, float | np.floating) and abs(float(value)) >= exact_below(type(value)):
        return "which is too large for a float to tell from its neighbours; read it as integers or as text"
    if isinstance(value, Decimal) and value.is_finite() and Decimal(spell(value)) != value:
        return "which has more digits than a float; read it as text"
    finer = isinstance(value, np.datetime64) and not np.isnat(value) and value != instant_of(value)
    if finer or getattr(value, "nanosecond", 0) > 0:
        return "which is finer than a microsecond; round it, or read it as text"
    if isinstance(value, bytes) and value.decode(errors="ignore").encode() != value:
        return "which is not UTF-8; decode it, or spell it in hexadecimal"
    return ""


def exact_below(precision: Any) -> float:
    """Below this, floats of a type hold every integer."""
    return float(2 ** (np.finfo(precision).nmant + 1))


def instant_of(value: dt.date | np.datetime64) -> np.datetime64:
    """A time with no zone is in UTC."""
    if isinstance(value, dt.datetime) and value.tzinfo is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    instant: np.datetime64 = np.datetime64(value).astype("datetime64[us]")
    return instant


def read_instant(text: str) -> np.datetime64 | None:
    """Reads ISO 8601, and the near forms in which the year still comes first."""
    text = text.replace("/", "-").removesuffix(" UTC")
    try:
        return instant_of(dt.datetime.fromisoformat(text + "-01" if re.fullmatch(r"\d{4}-\d\d", text) else text))
    except ValueError:
        return None


def values_of(texts: Sequence[str]) -> NDArray[Any] | None:
    """The values that were spelt so, if all are of one type."""
    if set(texts) <= {"true", "false"}:
        return np.isin(texts, "true")
    if all(map(_INTEGER.fullmatch, texts)):
        for dtype in (np.int64, np.uint64):
            with contextlib.suppress(OverflowError, ValueError):
                return np.array(list(map(int, texts)), dtype=dtype)
    elif all(map(NUMBER.fullmatch, texts)):
        return np.array(texts, dtype=np.float64)
    elif all(map(_DATE.fullmatch, texts)):
        with contextlib.suppress(ValueError):
            return np.array(list(map(str.removesuffix, texts, repeat("Z"))), dtype="datetime64[us]")
    return None


def _usual_spelling(text: str) -> str:
    if integer := _INTEGER.fullmatch(text):
        return ("-" if integer[1] == "-" and integer[2] != "0" else "") + integer[2]
    if NUMBER.fullmatch(text) and sys.float_info.min <= abs(value := float(text)) < 2**53:
        return str(int(value)) if value.is_integer() else repr(value)
    if _DATE.fullmatch(text) and (instant := read_instant(text)) is not None:
        return spell(instant)
    return text.lower() if text.lower() in ("true", "false") else text
