"""Topics, and how far a reader has got in each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from millwatch._errors import InputError
from millwatch.v1.events_pb2 import Alarm, Event

KINDS = ("alarm", "shadow", "trend", "result", "action")


def topic_of(event: Event) -> str:
    """Such as `alarm/separator`. Events are numbered within their topic."""
    body = event.WhichOneof("body")
    kind = "shadow" if event.alarm.state == Alarm.SHADOW else body if body in KINDS else "result"
    return f"{kind}/{event.stream}"


def stream_of(topic: str) -> str:
    return topic.partition("/")[2]


@dataclass
class Cursor:
    # The last number of each topic, and by stream the store that the numbers are of.
    numbers: dict[str, int] = field(default_factory=dict)
    stores: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def parse(text: str) -> "Cursor":
        if not isinstance(text, str):
            raise InputError(f"since is {text!r}; give the text of an earlier `cursor`, or '0' for all stored events")
        cursor = Cursor()
        for part in [] if text.strip() == "0" else text.strip().split(","):
            found = re.fullmatch(rf"({'|'.join(KINDS)}|store)/([\w.-]+)=([0-9]{{1,20}})", part)
            if found is None or int(found[3]) >= 2**64:
                raise InputError(f"since has {part!r}; give an earlier `cursor`, or '0' for all stored events")
            if found[1] == "store":
                cursor.stores[found[2]] = int(found[3])
            else:
                cursor.numbers[f"{found[1]}/{found[2]}"] = int(found[3])
        return cursor

    def copy(self) -> "Cursor":
        return Cursor(dict(self.numbers), dict(self.stores))

    def __str__(self) -> str:
        parts = [f"{topic}={number}" for topic, number in sorted(self.numbers.items()) if number > 0]
        parts += [f"store/{stream}={store}" for stream, store in sorted(self.stores.items())]
        return ",".join(parts) or "0"


class Topics:
    """Whole kinds such as `alarm`, and single topics such as `alarm/mill`."""

    def __init__(self, wanted: Iterable[str], streams: Iterable[str]) -> None:
        self._wanted = {wanted} if isinstance(wanted, str) else set(wanted)
        known = {*KINDS, *(f"{kind}/{stream}" for kind in KINDS for stream in streams)}
        # A mistyped topic would look like a quiet plant.
        if not self._wanted or not self._wanted <= known:
            raise InputError(
                f"there are no topics {sorted(self._wanted - known)}; use {', '.join(KINDS)}, alone or as in "
                f"alarm/STREAM with one of {', '.join(sorted(streams))}"
            )
        # To the daemon, `alarm/mill` also means `alarm/mill2`.
        self.prefixes = tuple(sorted(self._wanted))

    def __contains__(self, topic: str) -> bool:
        return topic in self._wanted or topic.partition("/")[0] in self._wanted
