"""A small plant whose tag steps, for the tests of the console, its API and reports."""

import json
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import pandas as pd
from rig import HTTP, PATIENCE

STREAM = {"kind": "sensors", "interval": "1m", "window": "4h", "hop": "1h", "baseline": "2d", "silent_after": "0s"}
STEP_AT = pd.Timestamp("2025-03-03 12:00", tz="UTC")
STEP = 5.0


def readings(tag="FT-201", rows=3630):
    """Six tags that follow one load. The first steps."""
    random = np.random.default_rng(1)
    times = pd.date_range("2025-03-01", periods=rows, freq="min", tz="UTC")
    values = 50 + random.normal(size=(rows, 1)) + 0.1 * random.normal(size=(rows, 6))
    values[times >= STEP_AT, 0] += STEP
    return pd.DataFrame(values, index=times, columns=[tag, *(f"TT-{i}" for i in range(5))])


def raise_fault(millwatch, daemon, tag="FT-201", stream="mill"):
    with millwatch.Feed(stream, daemon.ingest) as feed:
        feed.send_rows(readings(tag), units={tag: "t/h"})
        feed.flush()


def lose_meters(millwatch, daemon, meters, times, stream="campus"):
    """Each meter falls silent, and comes back, so many times. The stream needs `meter_silent_after: 2h`."""
    values = np.random.default_rng(1).uniform(1, 2, size=(24 + 6 * times, meters)).astype(np.float32)
    for outage in range(times):
        values[24 + 6 * outage : 27 + 6 * outage] = np.nan
    hours = pd.date_range("2025-03-03", periods=len(values), freq="h", tz="UTC")
    with millwatch.Feed(stream, daemon.ingest) as feed:
        feed.send_rows(values, hours, [f"meter-{i}" for i in range(meters)])
        feed.flush()


METERS = {"kind": "meters", "interval": "1h", "meter_silent_after": "2h", "lateness": "0s", "silent_after": "0s"}


def call(daemon, route, body=None, headers=None, **params):
    """The status and the text of the API's answer."""
    url = f"http://{daemon.http}/api/v1/{route}?{urllib.parse.urlencode(params)}"
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {**({} if body is None else {"Content-Type": "application/json"}), **(headers or {})}
    try:
        with HTTP.open(urllib.request.Request(url, data, headers), timeout=PATIENCE) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def get(daemon, route, **params):
    status, text = call(daemon, route, **params)
    assert status == 200, text
    return json.loads(text)


def order(verb, alarm="mill/fault/FT-201", **action):
    return {"stream": alarm.split("/")[0], "action": {"verb": verb, "target": alarm, "who": "anna", **action}}
