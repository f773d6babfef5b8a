"""What a meter's values mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from millwatch._columns import by_tag
from millwatch._errors import InputError
from millwatch._times import Span, read_spans
from millwatch.v1 import ingest_pb2 as wire

Measure: TypeAlias = Literal["energy", "power", "register"]

MEASURES = {
    "": wire.Metering.MEASURE_UNSPECIFIED,
    "energy": wire.Metering.ENERGY,
    "power": wire.Metering.POWER,
    "register": wire.Metering.REGISTER,
}
STAMPS = {None: wire.Metering.STAMPS_UNSPECIFIED, "start": wire.Metering.START, "end": wire.Metering.END}


@dataclass(frozen=True, kw_only=True)
class Metering:
    """What a meter's values mean. The stream's settings stand in for what is left out."""

    measure: Measure | Mapping[str, Measure] | None = None
    """Each interval's energy, its mean power, or a total that counts up: for all meters, or by meter."""
    stamps: Literal["start", "end"] | None = None
    """Which end of its interval a time marks."""
    interval: Span | Iterable[Span] | None = None
    """What a reading covers: one for all, or one for each row or sample."""
    zero_is_missing: bool | None = None


class MeteringFields:
    """A Metering that has been checked against a call's data, and can be cut as that is."""

    def __init__(self, metering: Metering, tags: list[str], count: int) -> None:
        self._metering = metering
        measures = by_tag(metering.measure, tags, "measure")
        if not MEASURES.keys() >= set(measures) or metering.stamps not in STAMPS:
            raise InputError("measure must be 'energy', 'power' or 'register', and stamps 'start' or 'end'")
        self._measures = [MEASURES[measure] for measure in measures]
        self._intervals = None if metering.interval is None else read_spans(metering.interval, "interval")
        if self._intervals is not None and len(self._intervals) not in (1, count):
            raise InputError(f"there are {len(self._intervals)} intervals; give one for all, or {count}")

    def of(self, tags: Iterable[int], rows: Any) -> wire.Metering:
        out = wire.Metering(stamps=STAMPS[self._metering.stamps])
        if self._metering.zero_is_missing is not None:
            out.zero_is_missing = self._metering.zero_is_missing
        if self._measures:
            out.measures.extend(self._measures[tag] for tag in tags)
        if self._intervals is not None:
            out.intervals_ns.extend((self._intervals if len(self._intervals) == 1 else self._intervals[rows]).tolist())
        return out
