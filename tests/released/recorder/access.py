"""Records a daemon that admits only the keys and tokens among the files."""

from pathlib import Path

from compat.release import Release
from compat.running import running

from recorder.script import Script
from recorder.streams import SENSORS

ACCESS = {"key": "daemon.key", "feed": ["gateway.pub"], "watch": ["viewer.pub"], "operate": ["anna.pub"]}
ACCESS |= {"operate_tokens": ["shift.token"], "feed_tokens": ["feed.token"]}
SETTINGS = {"access": ACCESS, "streams": {"kiln": SENSORS}}


def record_access(release: Release, work: Path) -> None:
    with running(release, SETTINGS, work) as player:
        script, server = Script(player), "--server-key daemon.pub"
        script.command(f"send kiln healthy.csv normal.csv faulty.csv --to {{ingest}} --key gateway.key {server}")
        script.command(f"baseline show --json --key viewer.key {server}", "lines.baseline.rows")
        script.command(f"alarms ack --all --as anna --key viewer.key {server}", status=1)
        script.command(f"alarms ack --all --as anna --key anna.key {server}")
        script.get("/api/v1/status", status=401)
        script.get("/api/v1/status", headers={"Authorization": f"Bearer {_token(work, 'shift')}"})
        line = b"plant TT-1=50 1614800000"
        script.post("/write?db=kiln&precision=s", line, 204, Authorization=f"Token {_token(work, 'feed')}")
    release.write("access.json.xz", {"settings": SETTINGS, "steps": script.steps})


def _token(folder: Path, name: str) -> str:
    return (folder / f"{name}.token").read_text().strip()
