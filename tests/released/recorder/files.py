"""The files that users keep beside their settings. The keys among them protect nothing."""

import wave
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from PIL import Image
from rig import program, run

from recorder import simulation as sim


def write_files(folder: Path) -> None:
    places = [f"{channel},{x},{y}" for channel, (x, y) in enumerate(sim.SENSOR_PLACES, 1)]
    texts = {
        "sensors.csv": "\n".join(["channel,x_m,y_m", *places]),
        "holidays.csv": "2021-04-02\n2021-04-05",
        "password": "two words",
        **{f"{name}.token": name * 8 for name in ("watch", "shift", "feed")},
        "healthy.csv": _table(sim.readings(0, 48), sim.TAGS, 0, sim.MINUTE),
        "normal.csv": _table(sim.readings(48, 60), sim.TAGS, 48, sim.MINUTE),
        "faulty.csv": _table(sim.readings(60, 66, {"TT-3": 5}), sim.TAGS, 60, sim.MINUTE),
        "labelled.csv": _table(_labelled(), [*sim.TAGS, "fault"], 60, sim.MINUTE),
        "meters.csv": _table(sim.usage(0, 28), [*sim.METERS, "temp_c"], 0, sim.HOUR),
    }
    for name, text in texts.items():
        (folder / name).write_text(text + "\n")
    for name in ("daemon", "gateway", "anna", "viewer"):
        run(program(), "keygen", name, cwd=folder)
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "tls.key", "-nodes"]
    run("openssl", "req", "-x509", "-days", "36500", "-subj", "/CN=plant", *new_key, "-out", "tls.pem", cwd=folder)

    noise = np.random.default_rng(1).normal(60, 2, (128, 192))
    Image.fromarray(noise.astype(np.uint8)).save(folder / "background.png")
    Image.fromarray(sim.pictures(0, 1)[0]).save(folder / "frame.png")
    with wave.open(str(folder / "burst.wav"), "wb") as sound:
        sound.setparams((len(sim.SENSOR_PLACES), 2, int(sim.SAMPLE_RATE), 0, "NONE", ""))
        sound.writeframes(sim.burst((0.3, 0.4), 1).T.astype("<i2").tobytes())


def _labelled() -> np.ndarray:
    values = np.vstack([sim.readings(60, 62), sim.readings(62, 64, {"TT-3": 5})])
    return np.column_stack([values, np.arange(240) >= 120])


def _table(values: np.ndarray, names: list[str], first_hour: int, step: int) -> str:
    lines = [",".join(["time", *names])]
    for i, row in enumerate(values):
        time = datetime.fromtimestamp((sim.START + first_hour * sim.HOUR + i * step) // sim.SECOND, UTC)
        lines.append(",".join([f"{time:%Y-%m-%d %H:%M}", *(f"{value:g}" for value in row)]))
    return "\n".join(lines)
