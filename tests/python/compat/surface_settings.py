"""The surface of the settings, from `millwatch settings`."""

import re
from typing import Any, NamedTuple

from rig import program, run

UNITS = {"": 1, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
UNITS |= {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
PLAIN_TYPES = ("text", "true or false", "a path", "a list of paths", "a list of names")


class Setting(NamedTuple):
    section: str
    key: str
    takes: str
    # In backticks if it is a value, and else in words.
    default: str

    @property
    def default_value(self) -> str | None:
        return found[1] if (found := re.fullmatch(r"`([^`]*)`", self.default)) else None

    @property
    def bounds(self) -> re.Match[str] | None:
        return re.fullmatch(r"(?P<type>a [a-z ]+) from (?P<least>\S+) to (?P<most>\S+)", self.takes)

    @property
    def kind(self) -> str | None:
        """Of the streams that it is particular to."""
        return found[1] if (found := re.fullmatch(r"Streams of kind (\w+)", self.section)) else None


def list_settings() -> list[Setting]:
    return [
        Setting(section.partition("\n")[0], *row)
        for section in run(program(), "settings").split("\n## ")[1:]
        for row in re.findall(r"^\| `(\S+)` \| (.*?) \| (.*?) \| ", section, re.MULTILINE)
    ]


def describe_settings() -> dict[str, Any]:
    return {f"{each.kind}: {each.key}" if each.kind else each.key: _describe(each) for each in list_settings()}


def _describe(setting: Setting) -> dict[str, Any]:
    """Types and defaults that are told in words may be reworded, so the settings files stand in for those."""
    described: dict[str, Any] = {"note": f"{setting.takes}; by default {setting.default or 'unset'}"}
    if bounds := setting.bounds:
        described |= {"type": bounds["type"], "least": _amount(bounds["least"]), "most": _amount(bounds["most"])}
    elif setting.takes.startswith("one of "):
        described["choices"] = setting.takes.removeprefix("one of ").split(", ")
    elif setting.takes in PLAIN_TYPES:
        described["type"] = setting.takes
    if (default := setting.default_value) is not None:
        described["default"] = _amount(default) if bounds else default
    return described


def _amount(text: str) -> float:
    number, unit = re.fullmatch(r"(.*\d)([A-Za-z]*)", text).groups()
    return float(f"{float(number) * UNITS[unit]:.12g}")
