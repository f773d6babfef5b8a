"""One Tennessee Eastman run, over every protocol."""

import os
from pathlib import Path

import numpy as np
import opcua_rig
import pandas as pd
import pytest
from feed_rig import Broker, await_broker, await_rows, flush, milliseconds, on_change, write_points
from rig import CHECKOUT

DATA = Path(os.environ.get("MILLWATCH_DATA", CHECKOUT.parent / "shared/data"))
TAGS = [f"X{i:02}" for i in range(52)]


def frame_of(values):
    return pd.DataFrame(values, pd.date_range("2025-03-01", periods=len(values), freq="3min", tz="UTC"), TAGS)


def test_each_feed_gives_the_same_alarms(millwatch, start_daemon, tmp_path):
    if not DATA.exists():
        assert "CI" not in os.environ, "CI needs the recordings: set MILLWATCH_DATA"
        pytest.skip(f"no recordings in {DATA}: set MILLWATCH_DATA")
    frame_of(np.loadtxt(DATA / "process/tep/d00.dat.gz").T).to_csv(tmp_path / "healthy.csv", index_label="time")
    run = frame_of(np.loadtxt(DATA / "process/tep/d13_te.dat.gz"))
    records = [(milliseconds(time), row) for time, row in run.to_dict("index").items()]
    stream = {"kind": "sensors", "interval": "3m", "window": "2h", "hop": "30m", "silent_after": "0s"}
    stream["baseline_file"] = str(tmp_path / "healthy.csv")

    with Broker(tmp_path) as broker:
        streams = dict.fromkeys(("zeromq", "influx", "opcua"), stream)
        for name, topics in [("json", "rows"), ("sparkplug", "spBv1.0/#")]:
            streams[name] = {**stream, "mqtt": {"broker": broker.url, "topics": topics}}
        daemon = start_daemon({"streams": streams})
        with millwatch.Feed("zeromq", daemon.ingest) as feed:
            feed.send_rows(run)
        write_points(daemon, "influx", [{"measurement": "tep", "fields": row, "time": time} for time, row in records])
        await_broker(daemon, "json")
        await_broker(daemon, "sparkplug")
        broker.client().publish(*(("rows", {"time": time, **row}) for time, row in records), *on_change(run))
        await_rows(daemon, run.size, "json")
        await_rows(daemon, run.size - (run.iloc[-1] == run.iloc[-2]).sum(), "sparkplug")
        opcua_rig.replay(run, "opcua", daemon, tmp_path)

        for name in streams:
            flush(millwatch, daemon, name)
        found = {name: [] for name in streams}
        for event in daemon.json_lines("alarms", "history"):
            alarm = event["alarm"]
            found[event["stream"]].append(
                (event["time"], alarm["kind"], alarm["transition"], alarm["message"], alarm["causes"])
            )
    assert "FAULT" in {kind for _, kind, *_ in found["zeromq"]}
    assert found == dict.fromkeys(streams, found["zeromq"])
