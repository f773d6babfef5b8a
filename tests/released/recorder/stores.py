"""Records a store, what it holds, and how it goes on."""

import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

from compat.player import Player, Step
from compat.release import Release
from compat.running import opened, running
from compat.surface_settings import list_settings
from rig import program

from recorder.script import Script
from recorder.story import STORIES, Story
from recorder.streams import STREAMS

# Sentences, which a later release may word otherwise.
PROSE = {"verdict", "outlook", "warnings", "changes"}
# What is replayed is computed anew, perhaps by another processor.
REPLAYED = 1e-3


def record_state(release: Release, work: Path) -> None:
    _record(release, "state", {"streams": _lasting(*STREAMS)}, work, "state")


def record_jetstream(release: Release, work: Path) -> None:
    # A cluster keeps no journal of images and waveforms. These two are small, and JetStream only carries the files.
    streams = _lasting("pilot", "campus")
    _record(release, "jetstream", {"cluster": {"replicas": 1}, "streams": streams}, work, "nats-0")


def _lasting(*names: str) -> dict[str, Any]:
    """Streams that keep their events for as long as they can, since the store is opened years later."""
    (longest,) = (setting.bounds["most"] for setting in list_settings() if setting.key == "history_age")
    return {name: {**STREAMS[name], "history_age": longest} for name in names}


def _record(release: Release, store: str, settings: dict[str, Any], work: Path, kept: str) -> None:
    with running(release, settings, work / "first") as player:
        script = Script(player)
        for story in _stories(script, settings):
            story.up_to_checkpoint()
        player.daemon.stop()
    with running(release, settings, work / "first") as player:
        script = Script(player, script.sent)
        cursor, before = _cursor(player), _journals(work / "first")
        for story in _stories(script, settings):
            story.into_journal()
        # For what is published after it is acknowledged.
        time.sleep(0.3)
        record = {"settings": settings, "events": player.events(), "alarms": player.alarms(), "cursor": cursor}
        record["held"] = _held(Script(player, script.sent), settings)
        after = _journals(work / "first")
        assert all(after[name] > before[name] for name in settings["streams"]), "a checkpoint has emptied a journal"
    release.pack(store, work / "first" / kept)

    for part in ("onward", "back"):
        record[part] = _later(release, store, settings, work / part, script.sent, part)
    release.write(f"{store}.json.xz", record)


def _stories(script: Script, settings: dict[str, Any]) -> list[Story]:
    return [STORIES[name](script, name) for name in settings["streams"]]


def _later(release: Release, store: str, settings: Any, folder: Path, sent: Counter[str], part: str) -> list[Step]:
    with opened(release, store, settings, folder) as player:
        script = Script(player, sent)
        for story in _stories(script, settings):
            getattr(story, part)()
        return script.steps


def _cursor(player: Player) -> dict[str, Any]:
    """What `watch` prints when it is stopped now, and the numbers that this stands for."""
    command = [program(), "watch", "--from", player.daemon.control]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as watch:
        watch.stderr.readline()
        watch.terminate()
        text = re.search(r"--since (\S+)", watch.stderr.read())[1]
    return {"text": text, "after": player.ask(status={})["status"]["heartbeat"]["latest"]}


def _journals(folder: Path) -> dict[str, int]:
    return {journal.parent.name: journal.stat().st_size for journal in folder.glob("state/*/*/journal")}


def _held(script: Script, settings: dict[str, Any]) -> list[Step]:
    script.get("/api/v1/status", "body.streams.name body.streams.rows body.streams.newest")
    for name, stream in settings["streams"].items():
        probe = {"stream": name, "source": "gateway", "run": 7, "probe": {"id": 1}}
        script.ingest(f"{name} knows its sender", probe, acknowledged=str(script.sent[name]))
        if stream["kind"] in ("sensors", "images"):
            _expect_all(script, f"{name} has its model", {"model": {"stream": name}})
        if stream["kind"] == "meters":
            _expect_all(script, f"{name} has its hours", {"meters": {"stream": name, "count": 9, "hours": True}})
        if name != "kiln":
            _expect_trends(script, name)
        if name in ("separator", "pilot"):
            script.get(f"/api/v1/tag?stream={name}&name=TT-3&seconds=21600", "body.tags.mean", tolerance=REPLAYED)
    for step in script.steps:
        step.pop("fields", None)
    return script.steps


def _expect_trends(script: Script, stream: str) -> None:
    """The console's plots reach back as far."""
    step = {"what": f"{stream} has its plots", "via": "http", "path": f"/api/v1/stream?stream={stream}"}
    plots = script.player.answer(step)["body"]["trends"]
    starts = [{"name": plot["name"], "times": [float(plot["times"][0])]} for plot in plots if plot["times"]]
    assert starts, stream
    script.take(step, must={"body": {"trends": starts}})


def _expect_all(script: Script, what: str, request: dict[str, Any]) -> None:
    text = json.dumps(script.player.ask(**request))
    whole = json.loads(text, object_hook=lambda part: {key: part[key] for key in part if key not in PROSE})
    assert "error" not in whole, text
    script.ask(what, request, must=whole, tolerance=REPLAYED)
