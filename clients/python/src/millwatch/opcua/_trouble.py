"""Trouble that ends the bridge, and trouble that is only counted."""

import math
import time
from collections import Counter

from millwatch._errors import Error, log

LOG_EVERY = 60.0


class Failure(Error):
    """Trying again will not help until someone acts."""

    status = 1


class WrongSettings(Failure):
    status = 2


class Tally:
    """Logs each kind of trouble at most once a minute, with its count so far."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._told_at: dict[str, float] = {}
        self._untold: dict[str, str] = {}

    def add(self, kind: str, text: str, count: int = 1) -> None:
        self._counts[kind] += count
        self._untold[kind] = f"{text} ({kind}: {self._counts[kind]})"
        self.tell()

    def passed(self, kind: str) -> None:
        """It would mislead to tell of it now."""
        self._untold.pop(kind, None)

    def tell(self, pause: float = LOG_EVERY) -> None:
        now = time.monotonic()
        for kind in list(self._untold):
            # Another thread may have told it meanwhile.
            if now - self._told_at.get(kind, -math.inf) >= pause and (text := self._untold.pop(kind, "")):
                self._told_at[kind] = now
                log.warning("%s", text)
