"""Holds an answer against the part of it that a release has recorded."""

import math
from collections.abc import Iterator
from typing import Any


def differences(wanted: Any, found: Any, tolerance: float = 0, where: str = "") -> Iterator[str]:
    """More keys are fine, and so are more items around those of a list. `None` wants a key to be absent."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            yield from differences(value, found.get(key), tolerance, f"{where}.{key}")
    elif isinstance(wanted, list) and isinstance(found, list):
        rest = iter(found)
        for index, item in enumerate(wanted):
            if not any(not any(differences(item, other, tolerance)) for other in rest):
                yield f"{where} lacks {item!r:.300}"
                if index < len(found):
                    yield from differences(item, found[index], tolerance, f"{where}[{index}]")
                return
    elif isinstance(wanted, float) and type(found) in (int, float):
        if not math.isclose(wanted, found, rel_tol=tolerance, abs_tol=tolerance / 100):
            yield f"{where} is {found}, and was {wanted}"
    elif wanted != found:
        yield f"{where} is {found!r:.300}, and was {wanted!r:.300}"


def fields_of(answer: Any, where: str = "") -> set[str]:
    """The dotted paths of all its keys, through lists."""
    if isinstance(answer, list):
        return set().union(*(fields_of(item, where) for item in answer))
    if isinstance(answer, dict):
        return set().union(*({where + key} | fields_of(value, f"{where}{key}.") for key, value in answer.items()))
    return set()
