"""Checks acoustic records and recordings, and cuts them into messages."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millwatch._columns import as_array, is_pandas
from millwatch._errors import InputError
from millwatch._parts import TIME_BYTES, Part, frame_of, how_many_fit, label, slices, text_bytes, type_of
from millwatch._times import SECOND, Nanoseconds
from millwatch.v1 import ingest_pb2 as wire

MOST_CHANNELS = 128
MOST_RECORDS = 65536
LARGEST_SAMPLE = 1e10


@dataclass(frozen=True)
class Instrument:
    """What an acoustic instrument knows of its samples. The stream's settings go before it."""

    sample_rate: float
    """In Hz."""
    channels: Sequence[int] | None = None
    """Each channel's number in the sensor table. Without them, they count from 1 and must be all of the table's."""
    volts_per_count: float | None = None
    threshold: float | None = None
    """In the unit of the samples, as is `full_scale`, the size at which they are clipped."""
    full_scale: float | None = None
    pretrigger: int = 0
    """The samples of a record that come before its trigger."""


def read_waves(waves: Any, axes: tuple[str, ...]) -> NDArray[Any]:
    """As int16 or float32. Whole numbers stay whole, since the daemon takes those for counts and floats for volts."""
    if is_pandas(waves, "DataFrame"):
        if len({getattr(dtype, "kind", "O") == "f" for dtype in waves.dtypes}) > 1:
            raise InputError("some columns hold floats and some do not; give all in volts, or all in counts")
        waves = waves.to_numpy().T
    array = as_array(waves, "the samples")
    if array.ndim != len(axes) or not 1 <= array.shape[-2] <= MOST_CHANNELS or array.shape[-1] == 0:
        raise InputError(
            f"the samples are of shape {array.shape}; give {' x '.join(axes)}, with 1 to {MOST_CHANNELS} channels"
        )
    low, high = (array.min(initial=0), array.max(initial=0)) if array.dtype.kind in "if" else (0, 0)
    if array.dtype.kind == "f":
        if not -LARGEST_SAMPLE <= float(low) <= float(high) <= LARGEST_SAMPLE:
            raise InputError("a sample is NaN, infinite or beyond 1e10; leave out its channel, or the block")
        return array.astype(np.float32, copy=False)
    if array.dtype.kind != "i" or low < -(2**15) or high >= 2**15:
        raise InputError(
            f"the samples are {array.dtype}, and must be signed counts that fit int16, or floats; for wider counts, "
            "convert them to float32 and give volts_per_count"
        )
    return array.astype(np.int16, copy=False)


def _describe(waves: NDArray[Any], instrument: Instrument) -> wire.Header:
    if not 1e3 <= instrument.sample_rate <= 1e8:
        raise InputError(f"the sample rate is {instrument.sample_rate} Hz; give it in Hz, from 1 kHz to 100 MHz")
    try:
        described = wire.Waveforms(
            channels=waves.shape[-2],
            type=type_of(waves),
            sample_rate=instrument.sample_rate,
            channel_numbers=[] if instrument.channels is None else map(operator.index, instrument.channels),
            volts_per_count=instrument.volts_per_count,
            threshold=instrument.threshold,
            full_scale=instrument.full_scale,
            pretrigger=instrument.pretrigger,
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{instrument} cannot be used: {error}") from None
    return wire.Header(waveforms=described)


def record_parts(
    records: NDArray[Any], times: Nanoseconds | None, names: list[str], instrument: Instrument, limit: int
) -> Iterator[Part]:
    count, channels, samples = records.shape
    each = channels * samples * records.itemsize + TIME_BYTES + max(map(text_bytes, names), default=0)
    step = how_many_fit("record", each, limit, _describe(records, instrument).ByteSize())
    for cut in slices(count, min(step, MOST_RECORDS)):
        some, when = records[cut], None if times is None else times[cut]
        header = _describe(records, instrument)
        header.waveforms.count, header.waveforms.samples = len(some), samples
        header.waveforms.times_ns.extend([] if when is None else when.tolist())
        header.waveforms.names.extend(names[cut])
        yield Part(header, frame_of(some), label("record", len(some), when))


def block_parts(
    block: NDArray[Any], start: Nanoseconds | None, names: list[str], last: bool, instrument: Instrument, limit: int
) -> Iterator[Part]:
    channels, samples = block.shape
    fixed = _describe(block, instrument).ByteSize() + sum(map(text_bytes, names))
    period = SECOND / Fraction(float(instrument.sample_rate))
    for cut in slices(samples, how_many_fit("instant", channels * block.itemsize, limit, fixed)):
        # Each part has a time of its own, or it would follow on from elsewhere if the one before were dropped.
        when = None if start is None else start + round(cut.start * period)
        header = _describe(block, instrument)
        header.waveforms.samples = cut.stop - cut.start
        header.waveforms.times_ns.extend([] if when is None else when.tolist())
        header.waveforms.names.extend(names)
        header.waveforms.last = last and cut.stop == samples
        yield Part(header, frame_of(block[:, cut]), label("sample", header.waveforms.samples, when))
