"""Sends arrays and frames to one stream."""

from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from millwatch._columns import as_array, expect_aligned, read_numbers, read_table, read_tags, read_texts
from millwatch._delivery import Delivery
from millwatch._errors import InputError, NoAnswer
from millwatch._images import image_parts, read_images
from millwatch._metering import Metering
from millwatch._parts import Part, label
from millwatch._readings import Readings
from millwatch._sender import Sender
from millwatch._sockets import KeyFile, Keys
from millwatch._times import Nanoseconds, Time, Times, read_times, read_zone
from millwatch._waveforms import Instrument, block_parts, read_waves, record_parts
from millwatch.v1 import ingest_pb2 as wire

Units: TypeAlias = str | Mapping[str, str]


class Feed:
    """Feeds one stream, so that nothing is lost or doubled, through restarts of the daemon too.

    A `send_` call checks and copies its data, and waits only while the daemon is behind. The data is safe once `drain`,
    `flush` or `close` has returned, or the `with` block has ended. Use a feed from one thread at a time.
    """

    def __init__(
        self,
        stream: str,
        endpoint: str = "tcp://127.0.0.1:5570",
        *,
        zone: str | None = None,
        key: KeyFile | None = None,
        server_key: KeyFile | None = None,
        patience: float | None = None,
        source: str = "python",
    ) -> None:
        """Returns once the daemon has answered.

        Args:
            endpoint: The daemon's `listen.ingest`.
            zone: That of times which have none, such as "Europe/Berlin" or "UTC". Without it, they are refused.
            key: Your .key file, or else $MILLWATCH_KEY.
            server_key: The daemon's .pub file, or else $MILLWATCH_SERVER_KEY.
            patience: The seconds that the daemon may be silent. Without it, 10 at first, and then for ever.
            source: Names this feed. Streams of one source that fall silent are one incident.
        """
        self._stream, self._zone = stream, read_zone(zone)
        self._sender = Sender(endpoint, stream, source, Keys.read(key, server_key), patience)
        self._delivery = Delivery(self._sender, stream)

    @property
    def info(self) -> wire.StreamInfo:
        """The stream's kind and settings."""
        return self._sender.info

    @property
    def dropped_rows(self) -> dict[str, int]:
        """The rows that the daemon has reported as dropped so far, by reason."""
        return dict(+self._sender.dropped_rows)

    @property
    def unacknowledged(self) -> int:
        """The messages that are kept for sending again."""
        return len(self._sender.pending)

    def send_rows(
        self,
        data: ArrayLike | Mapping[str, ArrayLike | None],
        times: Times | str | None = None,
        tags: Iterable[str] | None = None,
        *,
        units: Units | None = None,
        metering: Metering | None = None,
    ) -> None:
        """Sends a table of sensors or meters. NaN, None, pandas.NA and masked values are missing.

        Args:
            data: A pandas frame, a dict of columns or of single values, or an array of rows x tags.
            times: One for each row, or the name of their column. Without them, a frame's index.
            tags: The names of an array's columns.
            units: One for all tags, or a dict by tag.
        """
        self._expect_readings(metering)
        values, stamps, names = read_table(data, times, tags)
        readings = Readings(names, read_times(stamps, self._zone, len(values), "rows"), units, metering)
        self._delivery.send(readings.dense(values, self.info))

    def send_samples(
        self,
        values: ArrayLike,
        times: Times,
        tags: Iterable[str],
        *,
        quality: Iterable[str] | None = None,
        units: Units | None = None,
        metering: Metering | None = None,
    ) -> None:
        """Sends values that each have a time and a tag, in any order, such as the columns of a long frame.

        Args:
            quality: "good", "uncertain" or "bad" for each. Only a meter's "uncertain" value is used, as an estimate.
        """
        self._expect_readings(metering)
        expect_aligned(values, times, tags, quality)
        numbers = np.atleast_1d(read_numbers(values, "values"))
        if numbers.ndim != 1:
            raise InputError(f"the values are of shape {numbers.shape}; give a flat list, or use send_rows")
        places: dict[str, int] = {}
        tag = np.array([places.setdefault(name, len(places)) for name in read_texts(tags, "tags", len(numbers))])
        stamps = read_times(times, self._zone, len(numbers), "samples")
        readings = Readings(read_tags(list(places)) if places else [], stamps, units, metering)
        self._delivery.send(readings.sparse(tag, numbers, quality, self.info.max_message_bytes))

    def send_image(self, image: ArrayLike, time: Time | None, *, name: str | None = None) -> None:
        """Sends height x width, or height x width x channels in the order R, G, B, of uint8 or uint16.

        With None for its time, it comes an `interval` after the stream's last one.
        """
        self._expect_kind("images")
        self._send_images(as_array(image, "an image")[None], time, None if name is None else [name])

    def send_images(self, images: ArrayLike, times: Times | None, *, names: Iterable[str] | None = None) -> None:
        """Sends several images of one shape, along the first axis. Their names come back in the results."""
        self._expect_kind("images")
        self._send_images(images, times, names)

    def send_records(
        self, records: ArrayLike, times: Times | None, instrument: Instrument, *, names: Iterable[str] | None = None
    ) -> None:
        """Sends records x channels x samples to an acoustic stream with `records`, as counts or floats.

        Each time is that of a record's first sample. With None, each comes an `interval` after the last.
        """
        self._expect_acoustic(records=True)
        waves = read_waves(records, ("records", "channels", "samples"))
        stamps, texts = self._stamps_and_names(times, names, len(waves), "records")
        self._delivery.send(record_parts(waves, stamps, texts, instrument, self.info.max_message_bytes))

    def send_sign_of_life(self, time: Time) -> None:
        """Tells an acoustic stream with `records` that none has come until then."""
        self._expect_acoustic(records=True)
        stamps = read_times(time, self._zone, 1, "sign of life")
        header = wire.Header(waveforms=wire.Waveforms(times_ns=stamps.tolist()))
        self._delivery.send([Part(header, b"", label("sign of life", 1, stamps))])

    def send_block(
        self,
        block: ArrayLike,
        time: Time | None,
        instrument: Instrument,
        *,
        name: str | None = None,
        last: bool = False,
    ) -> None:
        """Sends channels x samples, or a frame with a column for each channel, to a continuous acoustic stream.

        Args:
            time: Of the first sample. With None, the block follows straight on from the one before.
            last: The recording ends with this block.
        """
        self._expect_acoustic(records=False)
        waves = read_waves(block, ("channels", "samples"))
        start, names = self._stamps_and_names(time, None if name is None else [name], 1, "block")
        self._delivery.send(block_parts(waves, start, names, last, instrument, self.info.max_message_bytes))

    def send_link(self, name: str, trouble: str | None = None) -> None:
        """Says why the link to a server or a device is lost. With None, says that it is up.

        Trouble raises LINK_LOST. Say it again each minute while it lasts, or the alarm lapses.
        """
        # Many an exception has no text, and on the wire that would say that all is well.
        text = "" if trouble is None else "it gives no reason" if trouble == "" else trouble
        name, trouble = read_texts([name, text], "a link's name and trouble")
        header = wire.Header(link=wire.Link(name=name, trouble=trouble))
        self._delivery.send([Part(header, b"", f"the link to {name!r}")])

    def drain(self) -> None:
        """Returns when the daemon has processed and stored all that was sent."""
        self._delivery.drain()

    def flush(self) -> None:
        """As `drain`, after saying that no more will come for the times so far, so that they are judged now."""
        self._delivery.send([Part(wire.Header(flush=True), b"", "the flush")])
        self.drain()

    def close(self) -> None:
        """Drains, and ends the connection."""
        try:
            if self._delivery.can_drain:
                self.drain()
        finally:
            self._delivery.close()

    def __enter__(self) -> "Feed":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # A fault in the caller's code is no reason to lose what was sent before it.
        if isinstance(error, KeyboardInterrupt | NoAnswer):
            self._delivery.close()
        else:
            self.close()

    def _send_images(self, images: Any, times: Any, names: Any) -> None:
        stack = read_images(images)
        stamps, texts = self._stamps_and_names(times, names, len(stack), "images")
        self._delivery.send(image_parts(stack, stamps, texts, self.info.max_message_bytes))

    def _stamps_and_names(self, times: Any, names: Any, count: int, noun: str) -> tuple[Nanoseconds | None, list[str]]:
        stamps = None if times is None else read_times(times, self._zone, count, noun)
        return stamps, [] if names is None else read_texts(names, "names", count)

    def _expect_kind(self, *kinds: str) -> None:
        if self.info.kind not in kinds:
            raise InputError(f"{self._stream} is a stream of {self.info.kind}, and this is for {' or '.join(kinds)}")

    def _expect_readings(self, metering: Metering | None) -> None:
        self._expect_kind(*(["sensors", "meters"] if metering is None else ["meters"]))

    def _expect_acoustic(self, records: bool) -> None:
        self._expect_kind("acoustic")
        if self._sender.flag("records", default=False) != records:
            form = "is continuous; use send_block" if records else "takes records; use send_records"
            raise InputError(f"{self._stream} {form}, or change its setting `records`")
