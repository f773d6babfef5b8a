"""Runs the commands whose output programs read, for their status, their JSON and the columns of their tables."""

from recorder.script import Script

ACOUSTIC = "--set records=true --set sensors=sensors.csv --set speed=5000"


def run_commands(script: Script) -> None:
    script.command("alarms list --json")
    script.command("alarms history --stream separator --json")
    script.command("baseline show --stream separator --json", "lines.baseline.rows")
    script.command("meters list --all --json")
    script.command("meters show Library --json", "lines.name")
    script.command("meters export fleet --hours fleet/hours.csv", writes="fleet/*.csv")
    script.command("watch --since 0 --once --json")
    script.command("alarms ack nothing", status=2)

    cpu = "--device cpu --json"
    script.command(f"analyze sensors faulty.csv --baseline healthy.csv {cpu}")
    script.command(f"analyze images frame.png --particles out-particles.csv {cpu}", writes="out-particles.csv")
    tables = "--hits out-hits.csv --bursts out-bursts.csv --clusters out-clusters.csv"
    script.command(f"analyze acoustic burst.wav {ACOUSTIC} {tables} {cpu}", writes="out-[hec]*.csv")
    script.command("analyze meters meters.csv --days out-days.csv --device cpu", writes="out-days.csv")
    script.command(f"select healthy.csv labelled.csv --label fault --population 8 --generations 2 {cpu}")
