"""Reads the values and the names of tags, and refuses what is no number or no name."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from datetime import datetime
from decimal import Decimal
from numbers import Integral, Real
from sys import modules
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millwatch._errors import InputError

LARGEST_EXACT = 2**53


def is_pandas(value: object, class_name: str) -> bool:
    """Whoever has such an object has imported pandas, so the client never needs to."""
    return isinstance(value, getattr(modules.get("pandas"), class_name, ()))


def as_array(values: Any, what: str) -> NDArray[Any]:
    """For data that has no way to say that a value is missing."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InputError(f"{what} cannot have masked values; fill them, or leave them out")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must be an array, with parts of one shape: {error}") from None


def read_numbers(values: Any, what: str) -> NDArray[Any]:
    """As float32 if they are, and else as float64. What is missing becomes NaN, and booleans 0 and 1."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.float32("nan"), read_numbers(np.asarray(values), what))
    array = as_array(values, what)
    if array.dtype == object:
        return np.array([_read_number(item, what) for item in array.flat], np.float64).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        found = "text" if array.dtype.kind in "SUT" else array.dtype
        raise InputError(f"{what} holds {found}, not numbers; convert it, or leave it out")
    if array.dtype.kind in "iu" and array.size > 0:
        _read_number(int(array.min()), what)
        _read_number(int(array.max()), what)
    return array.astype(np.float32 if array.dtype.str[1:] == "f4" else np.float64, copy=False)


def _read_number(item: Any, what: str) -> float:
    if item is None or item is getattr(modules.get("pandas"), "NA", None):
        return np.nan
    if not isinstance(item, Real | Decimal | np.bool_) or isinstance(item, np.timedelta64):
        raise InputError(f"{what} holds {item!r}, which is no number; convert it, or leave it out")
    if isinstance(item, Integral) and abs(int(item)) > LARGEST_EXACT:
        raise InputError(f"{what} holds {item}, which a float64 would round; take an offset off, or convert it")
    return float(item)


def read_texts(texts: Any, what: str, count: int | None = None) -> list[str]:
    if isinstance(texts, str | bytes | Set) or not isinstance(texts, Iterable):
        raise InputError(f"{what} must be a list of strings, in order")
    items = list(texts)
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"{what} must be strings, and {item!r} is none")
    if count is not None and len(items) != count:
        raise InputError(f"there are {len(items)} {what}, where {count} are needed")
    try:
        "".join(items).encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} hold bytes that are no text; check the encoding that they were read with") from None
    return [str(item) if type(item) is np.str_ else item for item in items]


def read_tags(tags: Any) -> list[str]:
    names = read_texts(tags, "the names of tags")
    if not names or "" in names:
        raise InputError("there must be a tag at least, and each needs a name")
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{uses} columns are named {name!r}; give each tag one")
    return names


def by_tag(given: str | Mapping[str, str] | None, tags: list[str], what: str) -> list[str]:
    """One text for all tags, or one for each of some. Gives one for each tag, or none."""
    if given is None:
        return []
    if isinstance(given, str):
        return [given] * len(tags)
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be one string for all tags, or a dict by tag")
    # A mistyped name would leave a meter with the wrong unit.
    if strays := given.keys() - set(tags):
        raise InputError(f"{what} names {min(map(repr, strays))}, which is not among the tags that are sent")
    return read_texts([given.get(tag, "") for tag in tags], what)


def read_table(data: Any, times: Any, tags: Any) -> tuple[NDArray[Any], Any, list[str]]:
    """The values as rows x tags, the times as they were given, and the tags."""
    if is_pandas(data, "Series"):
        # With one time it is a row, indexed by tag. Otherwise it is a column, named by its tag.
        data = data.to_frame().T if isinstance(times, datetime | np.datetime64) else data.to_frame()
    framed = is_pandas(data, "DataFrame")
    if times is None and not framed:
        raise InputError("give the times of the rows")
    if not framed and not isinstance(data, Mapping):
        if tags is None:
            raise InputError("give the names of the array's columns, as tags")
        names = read_tags(tags)
        values = read_numbers(data, "the array")
        if values.ndim < 2:
            values = values.reshape((-1, 1) if len(names) == 1 else (1, -1))
        if values.shape[1:] != (len(names),):
            raise InputError(f"the array is of shape {values.shape}, for {len(names)} tags; give it as rows x tags")
        return values, times, names

    if tags is not None:
        raise InputError("the columns have names already; rename or select them, and give no tags")
    columns = dict(zip(read_tags(list(data.keys())), (column for _, column in data.items()), strict=True))
    if isinstance(times, str):
        if times not in columns:
            raise InputError(f"there is no column {times!r} to take the times from")
        times = columns.pop(times)
    elif times is None:
        times = data.index
    expect_aligned(times, *([data] if framed else columns.values()))
    arrays = [np.atleast_1d(read_numbers(column, f"column {name!r}")) for name, column in columns.items()]
    names = read_tags(list(columns))
    if any(array.shape != (len(arrays[0]),) for array in arrays):
        raise InputError("the columns must be flat, and of one length")
    return np.stack(arrays, axis=1), times, names


def expect_aligned(*columns: Any) -> None:
    """pandas pairs values by their index, and the client by their position."""
    indexes = [c.index for c in columns if is_pandas(c, "Series") or is_pandas(c, "DataFrame")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError("the series have different indexes; put them into one frame first")
