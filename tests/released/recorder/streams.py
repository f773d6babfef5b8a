"""The settings of the simulated streams."""

from typing import Any

from recorder.simulation import SPEED

# So that the clock raises no alarm, and ends no shelf before a year is over.
TIMELESS = {"silent_after": "0s", "max_shelve": "366d"}
SENSORS = {"kind": "sensors", "interval": "1m", "window": "4h", "hop": "1h", "baseline": "2d", **TIMELESS}
CAMERA = {"kind": "images", "window": "10s", "hop": "5s", "baseline": "40s", "min_area": 40, "polarity": "bright"}
ACOUSTIC = {"kind": "acoustic", "sensors": "sensors.csv", "speed": SPEED, **TIMELESS}

STREAMS: dict[str, dict[str, Any]] = {
    "separator": {**SENSORS, "stages": ["drift", "faults", "map"], "map": {"size": 4}},
    "kiln": {**SENSORS, "baseline": "6d"},
    "pilot": {**SENSORS, "stages": ["faults"], "baseline": "16h", "shadow": True},
    "crystalliser": {**CAMERA, **TIMELESS},
    "vessel": {**ACOUSTIC, "records": True},
    "campus": {"kind": "meters", "temperature": "temp_c", "lateness": "0s", "list_days": True, **TIMELESS},
}
