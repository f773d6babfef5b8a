"""Sees each call's messages through, and tells the caller of whatever did not arrive."""

import time
import weakref
from collections import Counter
from collections.abc import Iterable

from millwatch._errors import DroppedRowsWarning, Error, InputError, NoAnswer, Refused, log, warn
from millwatch._parts import Part
from millwatch._sender import Sender

WARN_EVERY = 10.0
DROPPED_AS = {
    "late": "from behind the other data; send in time order, or raise lateness",
    "future": "from ahead of the other data or the clock; check the zone and the device's clock, or raise lateness",
    "expired": "from over a year before the newest reading",
    "unknown_tag": "of tags that are excluded or were not in the baseline",
}


class Delivery:
    def __init__(self, sender: Sender, stream: str) -> None:
        self.sender = sender
        self._stream = stream
        self._told: Counter[str] = Counter()
        self._told_at = -WARN_EVERY
        # Why it takes no more data, and whether what it keeps may still get through.
        self._ended: str | None = None
        self.can_drain = True
        self._release = weakref.finalize(self, _release, sender, stream)

    def send(self, parts: Iterable[Part]) -> None:
        if self._ended is not None:
            raise Error(f"this feed takes no more data, as {self._ended}; open another")
        try:
            for part in parts:
                self.sender.send(part)
        except InputError:
            raise  # all checks come before the first part
        except BaseException as error:
            # Only some of the call's data may be kept, so both going on and trying again would be wrong.
            self._end(error)
            raise
        # A refusal waits until here, so that it does not cost this call the rest of its data.
        if self.sender.refusals:
            self.drain()
        elif time.monotonic() - self._told_at >= WARN_EVERY:
            self._tell_of_dropped_rows()

    def drain(self) -> None:
        if not self.can_drain:
            raise Error(f"this feed cannot deliver any more, as {self._ended}; open another")
        try:
            self.sender.drain()
        except NoAnswer as error:
            error.add_note(self._unacknowledged())
            raise
        except BaseException as error:
            self._end(error)
            raise
        refusals = list(self.sender.refusals.values())
        if refusals:
            self.sender.count_anew()
        try:
            self._tell_of_dropped_rows()
        finally:
            if refusals:
                raise _as_one(refusals)

    def close(self) -> None:
        """Does not wait."""
        self._ended, self.can_drain = "it is closed", False
        self._release()
        for refusal in self.sender.refusals.values():
            log.error("%s", refusal)
        self.sender.refusals.clear()
        self._tell_of_dropped_rows()

    def _end(self, error: BaseException) -> None:
        self._ended = f"a call was cut short by {error!r}"
        self.can_drain = isinstance(error, NoAnswer)
        error.add_note(self._unacknowledged())

    def _unacknowledged(self) -> str:
        pending = self.sender.pending
        if not pending:
            return "No message was waiting."
        first, last = pending[0].part.label, pending[-1].part.label
        return f"Not acknowledged: {first}, and all after. The last that the feed has taken: {last}."

    def _tell_of_dropped_rows(self) -> None:
        total = self.sender.dropped_rows
        if news := total - self._told:
            self._told, self._told_at = total.copy(), time.monotonic()
            texts = (
                f"{self._stream} dropped {rows} of its rows ({total[reason]} so far) {DROPPED_AS.get(reason, reason)}"
                for reason, rows in news.items()
            )
            warn(DroppedRowsWarning(". ".join(texts)))


def _as_one(refusals: list[Refused]) -> Refused:
    for other in refusals[1:]:
        refusals[0].add_note(f"Also, {other}")
    return refusals[0]


def _release(sender: Sender, stream: str) -> None:
    """Also runs for a feed that is forgotten, or still open when the program ends."""
    sender.close()
    if sender.pending:
        log.error(
            "the feed of %s has ended with no acknowledgement of %s, or of any data after; that may be lost",
            stream,
            sender.pending[0].part.label,
        )
