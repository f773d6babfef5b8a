"""Simulated data for each kind of stream. Each fault is far beyond its limit, so that no rounding decides."""

from typing import Any, NamedTuple

import numpy as np

SECOND, MINUTE, HOUR = 10**9, 60 * 10**9, 3600 * 10**9
# Monday, 2021-03-01 UTC: past by any clock that is set.
START = 1_614_556_800 * SECOND

TAGS = ["FT-201", "TT-1", "TT-2", "TT-3", "TT-4", "TT-5", "TT-6", "TT-7", "SPARE"]
METERS = ["Library", "Gym", "Hall", "Lab"]
SENSOR_PLACES = [(0.15, 0.15), (0.6, 0.15), (0.6, 0.6), (0.15, 0.6), (0.375, 0.05)]
SPEED, SAMPLE_RATE = 5000, 2e6

Place = tuple[float, float]


class Message(NamedTuple):
    header: dict[str, Any]
    frame: bytes


def readings(first: int, last: int, shifts: dict[str, float] | None = None, load: float = 0) -> np.ndarray:
    """A row for each minute of those hours. All tags but the last follow one load."""
    random, count = np.random.default_rng(first), 60 * (last - first)
    values = 50 + load + random.normal(size=(count, 1)) + 0.1 * random.normal(size=(count, len(TAGS)))
    values[:, -1] = 1
    for tag, shift in (shifts or {}).items():
        values[:, TAGS.index(tag)] += shift
    return values.round(2)


def dense(values: np.ndarray, tags: list[str], start: int, step: int, units: list[str]) -> Message:
    body = {"rows": len(values), "columns": len(tags), "type": "FLOAT32", "tags": tags, "units": units}
    return Message({"dense": {**body, "start_ns": start, "step_ns": step}}, values.astype("<f4").tobytes())


def rows(first: int, last: int, shifts: dict[str, float] | None = None, load: float = 0) -> Message:
    units = ["t/h"] + ["°C"] * (len(TAGS) - 1)
    return dense(readings(first, last, shifts, load), TAGS, START + first * HOUR, MINUTE, units)


def pictures(first: int, last: int, radius: float = 7, stuck: bool = False) -> np.ndarray:
    """One for each of those seconds, with five bright discs that move, and perhaps one that does not."""
    random = np.random.default_rng(first)
    y, x = np.mgrid[:128, :192]
    frames = np.full((last - first, 128, 192), 60, np.uint8)
    for frame in frames:
        for cell in range(5 + stuck):
            dx, dy, size = (0, 0, 9) if cell == 5 else (*random.uniform(-12, 12, 2), radius * random.uniform(0.8, 1.2))
            frame[np.hypot(x - 32 - 64 * (cell % 3) - dx, y - 32 - 64 * (cell // 3) - dy) < size] = 200
    return frames


def images(pixels: np.ndarray, first: int) -> Message:
    count, height, width, *colours = pixels.shape
    body = {"width": width, "height": height, "channels": colours[0] if colours else 1, "count": count}
    body |= {"type": pixels.dtype.name.upper(), "times_ns": [START + (first + i) * SECOND for i in range(count)]}
    return Message({"images": body}, pixels.astype(pixels.dtype.newbyteorder("<")).tobytes())


def frames(first: int, last: int, radius: float = 7, stuck: bool = False) -> Message:
    return images(pictures(first, last, radius, stuck), first)


def burst(place: Place, seed: int, length: int = 1024, onset: int = 300) -> np.ndarray:
    """Channels x samples, in counts."""
    delays = np.hypot(*(np.array(SENSOR_PLACES) - place).T) / SPEED * SAMPLE_RATE
    age = np.maximum(np.arange(length) - onset - delays[:, None], 0)
    ringing = 3000 * np.sin(0.7 * age) * (np.exp(-age / 80) - np.exp(-age / 15))
    return (ringing + np.random.default_rng(seed).normal(0, 2, ringing.shape)).round()


def records(first: int, last: int, place: Place) -> Message:
    """One every 20 s, from that place."""
    samples = np.array([burst(place, seed) for seed in range(first, last)], "<i2")
    body = dict(zip(("count", "channels", "samples"), samples.shape, strict=True))
    body |= {"type": "INT16", "sample_rate": SAMPLE_RATE}
    body["times_ns"] = [START + 20 * i * SECOND for i in range(first, last)]
    return Message({"waveforms": body}, samples.tobytes())


def usage(first: int, last: int, factors: dict[str, float] | None = None) -> np.ndarray:
    """The kWh of each hour of those days, and the temperature. A factor of 0 makes a meter stick."""
    hours = np.arange(24 * first, 24 * last)
    busy = 10 + 8 * ((hours % 24 >= 8) & (hours % 24 < 18))
    values = busy[:, None] * np.arange(1, 5) * np.random.default_rng(first).uniform(0.97, 1.03, (len(hours), 4))
    for meter, factor in (factors or {}).items():
        values[:, METERS.index(meter)] = values[:, METERS.index(meter)] * factor if factor else 12.5
    return np.column_stack([values, 10 + 3 * np.sin(hours / 40)]).round(2)


def days(first: int, last: int, factors: dict[str, float] | None = None) -> Message:
    units = ["kWh"] * len(METERS) + ["C"]
    return dense(usage(first, last, factors), [*METERS, "temp_c"], START + 24 * first * HOUR, HOUR, units)
