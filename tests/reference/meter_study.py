#!/usr/bin/env python3
"""Prints the alarm rates of docs/meter-method.md. Usage: meter_study.py MILLWATCH DATA_FOLDER"""

import csv
import gzip
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ALARMS = ["day_high", "day_low", "night_high", "stuck", "silent"]
# The alarm that each should raise, and its hours.
FAULTS = {
    "base": ("night_high", 168),
    "more": ("day_high", 72),
    "less": ("day_low", 72),
    "stuck": ("stuck", 24),
    "silent": ("silent", 24),
}
TIMES = 12


def with_fault(hours, fault, start, first_night):
    """Cells stay text, and are empty where missing."""
    span = range(start, start + FAULTS[fault][1])
    if fault in ("stuck", "silent"):
        changed = [hours[start] if fault == "stuck" else ""] * len(span)
    else:
        nights = [hours[t : t + 4] for t in range(first_night, start, 24)][-28:]
        means = [statistics.mean(map(float, night)) for night in nights if all(night)] or [0]
        factor, rise = {"base": (1, 0.3 * statistics.median(means)), "more": (1.5, 0), "less": (0.5, 0)}[fault]
        changed = [hours[t] and f"{float(hours[t]) * factor + rise:.4f}" for t in span]
    return hours[: span.start] + changed + hours[span.stop :]


def alarms_of(program, columns, settings):
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "meters.csv"), Path(folder, "out")
        table.write_text("\n".join(",".join(row) for row in [columns, *zip(*columns.values(), strict=True)]))
        subprocess.run(
            [program, "analyze", "meters", table, "--export", out, *settings], check=True, capture_output=True
        )
        with (out / "alarms.csv").open() as file:
            raised = [row for row in csv.DictReader(file) if row["transition"] == "RAISED"]
        return [row | {"time": row["time"][:16].replace("T", " ")} for row in raised]


def study(program, file, from_day, zero_is_missing, settings):
    with gzip.open(file, "rt") as text:
        table = {column[0]: list(column[1:]) for column in zip(*csv.reader(text), strict=True)}
    shared = {name: table.pop(name) for name in ("time", "temp_c") if name in table}
    times = shared["time"]
    midnights = [t for t, time in enumerate(times) if time.endswith("00:00")]
    lot = random.Random(1)
    raised, found = Counter(), Counter()
    for cells in table.values():
        hours = ["" if zero_is_missing and float(cell) == 0 else cell for cell in cells]
        faults = {
            f"{fault}-{i}": (fault, lot.choice(midnights[from_day:-8]) + (lot.randrange(24) if length == 24 else 0))
            for fault, (_, length) in FAULTS.items()
            for i in range(TIMES)
        }
        copies = {name: with_fault(hours, fault, start, midnights[0] + 1) for name, (fault, start) in faults.items()}
        alarms = alarms_of(program, shared | {"untouched": hours} | copies, settings)
        untouched = {(row["kind"].lower(), row["time"]) for row in alarms if row["meter"] == "untouched"}
        raised.update(alarm for alarm, time in untouched if time >= times[midnights[from_day]])
        for name, (fault, start) in faults.items():
            alarm, length = FAULTS[fault]
            own = {(row["kind"].lower(), row["time"]) for row in alarms if row["meter"] == name} - untouched
            found[fault] += any((alarm, time) in own for time in times[start : start + length])
    years = len(table) * (len(times) - midnights[from_day]) / 8760
    rates = [f"{raised[alarm] / years:.2f}" for alarm in ALARMS] + [f"{raised.total() / years:.1f}"]
    print(f"| {file.parent.name}/{file.name} |", " | ".join(rates), "|")
    print("| found |", " | ".join(f"{found[fault] / len(table) / TIMES:.0%}" for fault in FAULTS), "|")


def main():
    program, data = sys.argv[1], Path(sys.argv[2], "meters")
    holidays = ["--set", f"holidays={data / 'cambridge/holidays.csv'}"]
    study(program, data / "cambridge/electricity.csv.gz", 365, True, holidays)
    study(program, data / "cambridge/gas.csv.gz", 35, False, holidays)
    study(program, data / "california-homes/electricity.csv.gz", 35, False, [])


if __name__ == "__main__":
    main()
