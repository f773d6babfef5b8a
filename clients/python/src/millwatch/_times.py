"""Reads times as nanoseconds since 1970 UTC, and refuses those that could mean two things."""

import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray

from millwatch._errors import InputError

Time: TypeAlias = datetime | np.datetime64
Times: TypeAlias = Time | Iterable[Time]
Span: TypeAlias = timedelta | np.timedelta64
Nanoseconds: TypeAlias = NDArray[np.int64]

SECOND = 10**9
HOUR = 3600 * SECOND
EARLIEST, LATEST = np.array(["1900-01-01", "2150-01-01"], "M8[ns]").astype(np.int64)


def read_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise InputError(f"{name!r} is no name of a time zone; use one such as 'Europe/Berlin' or 'UTC'") from None


def read_times(times: Any, zone: tzinfo | None, count: int, noun: str) -> Nanoseconds:
    """One time for each of `count` items. Those without a zone are in `zone`."""
    stamps, aware = _as_datetime64(times)
    if stamps.shape != (count,):
        raise InputError(f"there are {stamps.size} times for {count} {noun}; give a flat list with one for each")
    if (missing := np.isnat(stamps)).any():
        raise InputError(f"the time at position {missing.argmax()} is missing (NaT); leave out what has no time")
    ns = _in_nanoseconds(stamps)
    if aware or count == 0:
        return ns
    if zone is None:
        raise InputError(
            "the times have no zone; say which they are in, as in Feed(..., zone='Europe/Berlin') or zone='UTC'"
        )
    return ns - _offsets(ns, zone)


def read_spans(spans: Any, what: str) -> Nanoseconds:
    items = np.ravel(list(spans) if isinstance(spans, Iterator) else spans)
    if items.dtype == object and all(isinstance(item, timedelta) for item in items):
        items = np.array([np.timedelta64(item) for item in items])
    if items.dtype.kind != "m" or np.datetime_data(items.dtype)[0] in ("generic", "M", "Y"):
        raise InputError(f"{what} must be a timedelta of a fixed length, such as timedelta(minutes=15)")
    ns = items.astype("m8[ns]")
    if not ((ns > np.timedelta64(0, "ns")) & (ns.astype(items.dtype) == items)).all():
        raise InputError(f"{what} must be above 0, and under 292 years")
    return ns.astype(np.int64)


def _as_datetime64(times: Any) -> tuple[NDArray[Any], bool]:
    """Also whether they had a zone, in which case they are now in UTC."""
    if getattr(getattr(times, "dtype", None), "tz", None) is not None:
        return sys.modules["pandas"].DatetimeIndex(times).tz_convert(None).to_numpy(), True
    if isinstance(times, np.ma.MaskedArray) and times.mask.any():
        raise InputError("some of the times are masked; leave out what has no time")
    items = np.atleast_1d(np.asarray(list(times) if isinstance(times, Iterator) else times))
    if items.dtype.kind == "M":
        return items, False
    for item in items.flat:
        if not isinstance(item, datetime | np.datetime64):
            raise InputError(
                f"{item!r} is no time; give datetime, datetime64 or pandas times, which for a frame are its index or "
                "the column that `times` names. Convert text and numbers first, as with pandas.to_datetime"
            )
    known = [item for item in items.flat if item == item]  # NaT is unlike itself
    zoned = {isinstance(item, datetime) and item.utcoffset() is not None for item in known}
    if len(zoned) > 1:
        raise InputError("some of the times have a zone and some have none; give all one")
    stamps = [_one_datetime64(item) for item in items.flat]
    return np.array(stamps, "M8" if stamps else "M8[ns]").reshape(items.shape), True in zoned


def _one_datetime64(item: Any) -> Any:
    if hasattr(item, "to_datetime64"):  # pandas has nanoseconds, which datetime's own fields lack
        return item.to_datetime64()
    if isinstance(item, datetime) and item.utcoffset() is not None:
        item = item.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(item)


def _in_nanoseconds(stamps: NDArray[Any]) -> Nanoseconds:
    try:
        converted = stamps.astype("M8[ns]")
    except OverflowError:
        raise InputError("a time is out of range; the daemon takes those from 1900 to 2149") from None
    ns = converted.astype(np.int64)
    # Most versions of NumPy overflow without a word.
    if (wrong := (converted.astype(stamps.dtype) != stamps) | (ns < EARLIEST) | (ns > LATEST)).any():
        raise InputError(
            f"the time {stamps[wrong.argmax()]} is out of range; the daemon takes whole nanoseconds from 1900 to 2149"
        )
    return ns


def _offset(ns: int, zone: tzinfo) -> int | None:
    """None if the clocks of that zone show this time twice, or never."""
    wall = datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=ns // SECOND)
    first, second = wall.utcoffset(), wall.replace(fold=1).utcoffset()
    return round(first.total_seconds()) * SECOND if first is not None and first == second else None


def _offsets(ns: Nanoseconds, zone: tzinfo) -> Nanoseconds:
    """Looks up each hour once, and single times only in an hour in which the clocks change."""
    hours, hour_of = np.unique(ns // HOUR * HOUR, return_inverse=True)
    ends = [(_offset(hour, zone), _offset(hour + HOUR - 1, zone)) for hour in hours.tolist()]
    offsets: Nanoseconds = np.array([start or 0 for start, _ in ends], np.int64)[hour_of]
    changing = np.array([start is None or start != end for start, end in ends])
    for i in np.flatnonzero(changing[hour_of]):
        offset = _offset(int(ns[i]), zone)
        if offset is None:
            raise InputError(
                f"the clocks of {zone} show {np.datetime64(int(ns[i]) // SECOND, 's')} twice or never; give the "
                "times a zone yourself, as with pandas' tz_localize(zone, ambiguous='infer')"
            )
        offsets[i] = offset
    return offsets
