"""Cuts the readings of sensors and meters into messages, in the order of their times."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millwatch._columns import by_tag, read_texts
from millwatch._errors import InputError
from millwatch._metering import Metering, MeteringFields
from millwatch._parts import TIME_BYTES, Part, frame_of, how_many_fit, label, slices, text_bytes, type_of
from millwatch._times import Nanoseconds
from millwatch.v1 import ingest_pb2 as wire

MOST_TAGS = 65536
INTERVAL_BYTES = 9
# A sample's value, time, interval, tag and quality.
SAMPLE_BYTES = 8 + TIME_BYTES + INTERVAL_BYTES + 3 + 1
QUALITIES = {"good": wire.SparseSamples.GOOD, "uncertain": wire.SparseSamples.UNCERTAIN, "bad": wire.SparseSamples.BAD}


class Readings:
    """The tags and times of one call."""

    def __init__(
        self, tags: list[str], times: Nanoseconds, units: str | Mapping[str, str] | None, metering: Metering | None
    ) -> None:
        self._tags, self._times = tags, times
        self._units = by_tag(units, tags, "units")
        self._metering = None if metering is None else MeteringFields(metering, tags, len(times))
        # Once one message has moved the stream's time on, earlier readings in the next would be late.
        self._order = np.argsort(times, kind="stable")
        units_bytes = [text_bytes(unit) for unit in self._units] or [0] * len(tags)
        self._name_bytes = [text_bytes(tag) + unit + 1 for tag, unit in zip(tags, units_bytes, strict=True)]

    def dense(self, values: NDArray[Any], info: wire.StreamInfo) -> Iterator[Part]:
        limit = info.max_message_bytes
        width = len(self._tags)
        if width > MOST_TAGS or sum(self._name_bytes) + width * values.itemsize > limit // 2:
            width = min(width, MOST_TAGS, max(limit // 2 // (max(self._name_bytes) + values.itemsize), 1))
        groups = list(slices(len(self._tags), width))
        names = max(sum(self._name_bytes[group]) for group in groups)
        step = how_many_fit("row", width * values.itemsize + TIME_BYTES + INTERVAL_BYTES, limit, names)
        if len(groups) > 1 and info.kind == "sensors":
            step = 1  # or the first group of tags would close rows before the others came
        return (self._rows(values, self._order[cut], group) for cut in slices(len(values), step) for group in groups)

    def sparse(self, tag: NDArray[Any], values: NDArray[Any], quality: Any, limit: int) -> Iterator[Part]:
        qualities = None if quality is None else _read_qualities(quality, len(values))
        names = sum(self._name_bytes)
        if len(self._tags) <= MOST_TAGS and names <= limit // 2:
            step = how_many_fit("sample", SAMPLE_BYTES, limit, names)
        else:
            step = min(how_many_fit("sample", SAMPLE_BYTES + max(self._name_bytes), limit), MOST_TAGS)
        return (self._samples(tag, values, qualities, self._order[cut]) for cut in slices(len(values), step))

    def _rows(self, values: NDArray[Any], rows: NDArray[Any], group: slice) -> Part:
        tags, times = self._tags[group], self._times[rows]
        header = self._header(list(range(group.start, group.stop)), rows)
        header.dense.MergeFrom(
            wire.DenseRows(
                rows=len(rows),
                columns=len(tags),
                type=type_of(values),
                tags=tags,
                units=self._units[group],
                times_ns=times.tolist(),
            )
        )
        return Part(header, frame_of(values[rows, group]), label("row", len(rows), times))

    def _samples(
        self, tag: NDArray[Any], values: NDArray[Any], qualities: NDArray[Any] | None, rows: NDArray[Any]
    ) -> Part:
        used, places = np.unique(tag[rows], return_inverse=True)
        tags, times = used.tolist(), self._times[rows]
        header = self._header(tags, rows)
        header.sparse.MergeFrom(
            wire.SparseSamples(
                type=type_of(values),
                tags=[self._tags[i] for i in tags],
                units=[self._units[i] for i in tags] if self._units else [],
                tag=places.tolist(),
                times_ns=times.tolist(),
                quality=[] if qualities is None else qualities[rows].tolist(),
            )
        )
        return Part(header, frame_of(values[rows]), label("sample", len(rows), times))

    def _header(self, tags: list[int], rows: NDArray[Any]) -> wire.Header:
        return wire.Header(metering=self._metering.of(tags, rows) if self._metering else None)


def _read_qualities(quality: Any, count: int) -> NDArray[Any]:
    """Takes words alone, as 0 is good in OPC UA and bad in OPC DA."""
    words = read_texts(quality, "qualities ('good', 'uncertain' or 'bad')", count)
    try:
        return np.array([QUALITIES[word.lower()] for word in words], np.uint8)
    except KeyError as error:
        raise InputError(f"{error} is no quality; use 'good', 'uncertain' or 'bad'") from None
