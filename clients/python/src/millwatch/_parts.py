"""One message, and how much of a call's data goes into it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millwatch._errors import InputError
from millwatch._times import Nanoseconds
from millwatch.v1 import ingest_pb2 as wire

# Enough to keep a GPU busy, while several fit into a stream's queue.
GOOD_SIZE = 4 << 20
# For the names of the stream and the source, the numbers, and a body's single fields.
HEADER_ROOM = 1024
TIME_BYTES = 8
VALUE_TYPES = {"f4": wire.FLOAT32, "f8": wire.FLOAT64, "u1": wire.UINT8, "u2": wire.UINT16, "i2": wire.INT16}


@dataclass
class Part:
    header: wire.Header
    frame: bytes
    # Tells a person which data this is.
    label: str

    def cost(self) -> int:
        """About what it takes of the credit, which the daemon counts in its own memory."""
        dense, sparse = self.header.dense, self.header.sparse
        texts = (dense.tags, dense.units, sparse.tags, sparse.units)
        names = sum(map(len, texts)) + len(self.header.images.names) + len(self.header.waveforms.names)
        return len(self.frame) + int(self.header.ByteSize()) + 48 * names + 8 * len(sparse.tag) + 1024


def type_of(values: NDArray[Any]) -> wire.ValueType:
    return VALUE_TYPES[values.dtype.str[1:]]


def frame_of(values: NDArray[Any]) -> bytes:
    """A copy, since the caller may fill its array anew while this waits to be sent again."""
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes(order="C")


def text_bytes(text: str) -> int:
    return len(text.encode()) + 4


def label(noun: str, count: int, times: Nanoseconds | None) -> str:
    counted = f"{count} {noun}{'' if count == 1 else 's'}"
    if times is None:
        return counted
    return f"{counted} from {np.datetime_as_string(np.datetime64(int(times[0]), 'ns'), 'ms')}Z"


def how_many_fit(noun: str, each: int, limit: int, fixed: int = 0) -> int:
    """Of items of `each` bytes, in a message that takes `fixed` bytes anyway."""
    room = limit - HEADER_ROOM - fixed
    if each > room:
        raise InputError(
            f"one {noun} takes {each + fixed + HEADER_ROOM} bytes with its header, and the daemon's max_message is "
            f"{limit}; raise that, or make the {noun} smaller"
        )
    return max(min(room, GOOD_SIZE) // each, 1)


def slices(count: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
