"""The public surface, as nested dicts that may grow, and the rules by which it may."""

from collections.abc import Iterator
from typing import Any


def losses(released: Any, present: Any, where: str = "") -> Iterator[str]:
    """Lists are sets that may grow, but for `required`. Ranges may widen, and `note` is only for the reader."""
    key = where.rpartition(" > ")[2]
    if key == "note":
        return
    if present is None and released is not None:
        yield f"{where} is gone"
    elif isinstance(released, dict):
        for name, value in released.items():
            yield from losses(value, present.get(name), f"{where} > {name}" if where else name)
    elif key == "required":
        yield from (f"{where} now has {item}" for item in present if item not in released)
    elif isinstance(released, list):
        yield from (f"{where} has lost {item}" for item in released if item not in present)
    elif present > released if key == "least" else present < released if key == "most" else present != released:
        yield f"{where} is {present!r}, and was {released!r}"
