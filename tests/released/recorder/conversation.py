"""Records what programs say to a new daemon, by every way in."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from compat.release import Release
from compat.running import running
from compat.surface_monitoring import alertmanager, describe_alerts, describe_metrics
from rig import wait_until

from recorder import simulation as sim
from recorder.commands import run_commands
from recorder.routes import ask_routes
from recorder.script import TAKEN, Script
from recorder.streams import ACOUSTIC, SENSORS, STREAMS

SETTINGS = {
    "streams": {
        **{name: STREAMS[name] for name in ("separator", "crystalliser", "vessel", "campus")},
        "kiln": SENSORS,
        "pipe": {**ACOUSTIC, "list_hits": True},
    }
}


def record_conversation(release: Release, work: Path) -> None:
    with alertmanager() as (url, alerts), running(release, {**SETTINGS, "alertmanager": url}, work) as player:
        script = Script(player)
        fields = ["daemon_run", "time"]
        script.take({"what": "a heartbeat comes", "via": "events", "topic": "heartbeat", "fields": fields})
        for part in (_readings, _lines, _images, _waveforms, _meters, _refusals):
            part(script)
        for part in (ask_routes, run_commands, _alarm_orders, _model_orders):
            part(script)
        script.ask("a reload", {"reload": {"who": "anna"}}, fields=["done"])
        record: dict[str, Any] = {"settings": SETTINGS, "steps": script.steps}
        record["alerts"] = describe_alerts(wait_until(lambda: alerts, "an alert"))
        record["metrics"] = describe_metrics(player.daemon.get("/metrics"))
    release.write("conversation.json.xz", record)


def _readings(script: Script) -> None:
    probe = {"stream": "separator", "probe": {"id": 5}}
    script.ingest("a probe", probe, keep="stream info.kind info.probe_id info.settings.interval", **TAKEN)
    script.send("rows a step apart", "separator", sim.rows(0, 54))
    script.expect_results("they are learned", "separator", 0, "baseline.rows baseline.tags.name baseline.tags.unit")

    values, start = sim.readings(54, 55), sim.START + 54 * sim.HOUR
    times = [start + i * sim.MINUTE for i in range(60)]
    dense = {"rows": 30, "columns": len(sim.TAGS), "type": "FLOAT64", "times_ns": times[:30]}
    script.send("rows with times and no names", "separator", sim.Message({"dense": dense}, values[:30].tobytes()))
    # What is not GOOD must not show in the tag's values below.
    quality = np.zeros((30, len(sim.TAGS)), int)
    quality[[5, 9], 0], values[[35, 39], 0] = (1, 2), 999
    sparse = {"type": "FLOAT64", "tags": sim.TAGS, "tag": list(range(len(sim.TAGS))) * 30}
    sparse |= {"times_ns": np.repeat(times[30:], len(sim.TAGS)).tolist(), "quality": quality.ravel().tolist()}
    script.send("samples", "separator", sim.Message({"sparse": sparse}, values[30:].tobytes()), flush=True)
    script.get("/api/v1/tag?stream=separator&name=FT-201&seconds=3600", "body.tags.mean", tolerance=1e-4)

    link = {"stream": "separator", "link": {"name": "plc", "trouble": "it does not answer"}}
    script.ingest("a lost source", link, **TAKEN)
    published = {"what": "its alarm is published", "via": "events", "topic": "alarm/separator"}
    script.take(published, "stream sequence alarm.id alarm.kind alarm.active alarm.transition")
    script.ingest("a source that is back", {**link, "link": {"name": "plc"}}, **TAKEN)
    script.send("a fault", "separator", sim.rows(55, 62, {"FT-201": 5, "TT-1": np.nan}))
    script.expect_alarm("separator", "FT-201", "FAULT")


def _lines(script: Script) -> None:
    def lines(first: int, last: int, per_second: int) -> bytes:
        text = ""
        for i, row in enumerate(sim.readings(first, last)):
            fields = ",".join(f"{tag}={value}" for tag, value in zip(sim.TAGS[:-1], row, strict=False))
            time = (sim.START // sim.SECOND + 3600 * first + 60 * i) * per_second
            text += f'plant,site=north {fields},starts={i}i,running=true,note="a b" {time}\n'
        return text.encode()

    script.post("/write?db=kiln", lines(0, 1, 10**9), 204)
    script.post("/write?db=kiln&precision=s", lines(1, 2, 1), 204)
    packed = gzip.compress(lines(2, 50, 1000), mtime=0)
    script.post("/api/v2/write?bucket=kiln&org=plant&precision=ms", packed, 204, Content_Encoding="gzip")
    script.expect_results("the lines are learned", "kiln", 0, "baseline.start baseline.rows baseline.tags.name")
    script.post("/write?db=kiln", lines(0, 1, 10**9), 422)
    script.post("/write?db=kiln", b"no fields", 400)
    script.post("/write?db=nowhere", lines(0, 1, 10**9), 404)


def _images(script: Script) -> None:
    grey = sim.pictures(0, 3)
    script.send("8-bit frames", "crystalliser", sim.images(grey[:1], 0))
    script.send("16-bit frames", "crystalliser", sim.images(grey[1:2].astype(np.uint16) * 257, 1))
    script.send("colour frames", "crystalliser", sim.images(np.repeat(grey[2:, :, :, None], 3, axis=3), 2))
    script.expect_results("they are sized", "crystalliser", 0, "frame.count frame.d50 frame.brightness")
    script.send("a baseline", "crystalliser", sim.frames(3, 60))


def _waveforms(script: Script) -> None:
    place = "burst.located burst.x burst.y"
    script.send("records", "vessel", sim.records(0, 14, (0.3, 0.4)), flush=True)
    script.expect_results("they are located", "vessel", 0, place)
    script.send("a sign of life", "vessel", sim.Message({"waveforms": {"times_ns": [sim.START + sim.HOUR // 6]}}, b""))

    samples = (sim.burst((0.5, 0.25), 1, length=12000, onset=3000).T * 1e-6).astype("<f4")
    block = {"channels": samples.shape[1], "samples": 6000, "type": "FLOAT32", "sample_rate": sim.SAMPLE_RATE}
    block |= {"interleaved": True, "channel_numbers": [1, 2, 3, 4, 5]}
    for what, more, part in (("a block", {"times_ns": [sim.START]}, 0), ("the last", {"last": True}, 6000)):
        message = sim.Message({"waveforms": block | more}, samples[part:][:6000].tobytes())
        script.send(what, "pipe", message, flush=part > 0)
    script.expect_results("its burst is located", "pipe", 0, f"{place} hit.channel hit.amplitude_db")


def _meters(script: Script) -> None:
    script.send("hours", "campus", sim.days(0, 30))
    start = sim.START + 30 * 24 * sim.HOUR
    power = sim.dense(np.full((8, 1), 40), ["Pool"], start + 15 * sim.MINUTE, 15 * sim.MINUTE, ["kW"])
    power.header["metering"] = {"measures": ["POWER"], "stamps": "END", "intervals_ns": [15 * sim.MINUTE]}
    script.send("power, stamped at the end", "campus", power)
    reads = {"type": "FLOAT64", "tags": ["Main"], "tag": [0] * 3, "times_ns": [start + i * sim.HOUR for i in range(3)]}
    header = {"sparse": reads, "metering": {"measures": ["REGISTER"]}}
    script.send("a register", "campus", sim.Message(header, np.array([1000.0, 1007, 1016]).tobytes()), flush=True)
    keep = "meters.size meters.meters.name meters.meters.metered_kwh meters.meters.valid_hours"
    script.ask("their energy is known", {"meters": {"stream": "campus", "count": 9}}, keep, tolerance=1e-4)


def _refusals(script: Script) -> None:
    header, frame = sim.rows(0, 1)
    sender = {"source": "gateway", "run": 7}
    for what, changes, data in [
        ("an unknown stream", {"stream": "nowhere"}, frame),
        ("a short frame", {}, frame[4:]),
        ("the wrong body", {"stream": "crystalliser"}, frame),
        ("a message that came before", {**sender, "sequence": 1}, frame),
        ("a message after a lost one", {**sender, "sequence": 99, "resends_from": 98}, frame),
    ]:
        script.ingest(f"{what} is refused", {"stream": "separator", **header, **changes}, data, keep="refusal.reason")
    script.ingest("late rows are counted", {"stream": "separator", **header}, frame, keep="dropped_rows")


def _alarm_orders(script: Script) -> None:
    fault, stale = (script.find_alarm("separator", *each) for each in (("FT-201", "FAULT"), ("TT-1", "STALE_TAG")))
    for verb in ("SHELVE", "UNSHELVE", "TAKE_OUT_OF_SERVICE", "RETURN_TO_SERVICE", "ACK"):
        script.order("separator", verb, fault["id"])
        script.expect_alarm("separator", "FT-201", "FAULT")
    for verb in ("MARK_TRUE", "MARK_NUISANCE"):
        script.order("separator", verb, fault["id"], int(fault["number"]))
    body = json.dumps({"stream": "separator", "action": {"verb": "ACK", "target": stale["id"], "who": "anna"}}).encode()
    script.post("/api/v1/commands", body, 200, Content_Type="application/json")
    script.expect_alarm("separator", "TT-1", "STALE_TAG")
    script.post("/api/v1/commands", body.replace(b"TT-1", b"TT-9"), 409, Content_Type="application/json")


def _model_orders(script: Script) -> None:
    """Not for the separator, whose trends the metrics are to show."""
    for verb, target in (("RELEARN", ""), ("CANCEL_RELEARN", ""), ("REZERO", "FT-201"), ("ROLLBACK", "")):
        script.order("kiln", verb, target)
    script.relearn("kiln", sim.rows(1, 31))
    script.ask("the upload is learned", {"model": {"stream": "kiln"}}, "model.baseline.rows")
    history = {"history": {"after": {"action/kiln": 1}, "prefixes": ["action/kiln"]}}
    script.ask("it is all on record", history, "history.events.action.verb history.events.action.who")
