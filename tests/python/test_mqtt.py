"""The connection to a real broker: its settings, login and loss, and alarms back to it."""

import json
import subprocess

import pandas as pd
import pytest
from feed_rig import S, await_broker, await_rows, lost, make_certificate, on_change, tags_of, values_of
from plant import STEP, STREAM, get, raise_fault, readings
from rig import program, wait_until


def alarms(daemon):
    return [(e["alarm"]["kind"], e["alarm"]["transition"]) for e in daemon.json_lines("alarms", "history")]


def test_a_broker_that_restarts_leaves_a_gap_that_is_shown_and_no_other_alarm(millwatch, broker, listen):
    """The set point never changes, and the level only every two hours."""
    rows = readings(rows=3500).assign(setpoint=80.0)
    rows["level"] = rows["TT-0"].where(rows.index.minute + 60 * (rows.index.hour % 2) == 0).ffill()
    daemon = listen(topics="spBv1.0/plant/+/edge/#")
    broker.client().publish(*on_change(rows[:3100]))
    await_rows(daemon, 3099 * 8)
    broker.kill()
    assert "the connection has ended" in wait_until(lambda: lost(daemon))[broker.url]
    broker.start()
    await_broker(daemon, times=2)
    broker.client().publish(*on_change(rows[3150:]))
    await_rows(daemon, 3448 * 8)
    assert alarms(daemon) == [("LINK_LOST", "RAISED"), ("LINK_LOST", "CLEARED")]
    for tag in ("setpoint", "level", "TT-1"):
        times = pd.to_datetime(list(values_of(daemon, tag)), unit="s", utc=True)
        # After `stale_after`, as for any feed.
        assert not times[(times >= rows.index[3105]) & (times < rows.index[3150])].size
        assert times[times >= rows.index[3150]].to_series().diff().max() < pd.Timedelta("10min")


def test_tls_takes_the_right_password_and_certificate_and_says_what_is_wrong(broker, start_daemon, tmp_path):
    (tmp_path / "right").write_text("two words\r\n")
    (tmp_path / "wrong").write_text("guess")
    login = {
        "broker": broker.secure_url,
        "topics": "flow",
        "user": "mill",
        "password_file": "../right",
        "ca_file": str(broker.certificate),
    }
    mqtt = {
        "mill": login,
        "guesser": {**login, "password_file": "../wrong"},
        "doubter": {**login, "ca_file": str(make_certificate(tmp_path, "other")[0])},
        "misnamed": {**login, "broker": broker.secure_url.replace("127.0.0.1", "localhost")},
    }
    daemon = start_daemon({"streams": {name: {**STREAM, "mqtt": settings} for name, settings in mqtt.items()}})
    await_broker(daemon)
    broker.client().publish(("flow", " " * 100_000 + "1"))
    await_rows(daemon, 1)
    wait_until(lambda: get(daemon, "alarms")["matching"] == 3)
    said = {event["stream"]: event["alarm"]["message"] for event in get(daemon, "alarms")["events"]}
    assert (
        "mqtt.password_file" in said["guesser"]
        and "mqtt.ca_file" in said["doubter"]
        and "names this host" in said["misnamed"]
    )
    assert daemon.metric("millwatch_feed_problems_total", stream="guesser", reason="forbidden") >= 1
    assert "guess\n" not in daemon.log and "two words" not in daemon.log


def test_with_a_client_id_the_broker_keeps_what_comes_while_the_daemon_is_away(broker, listen):
    daemon = listen(topics="plant/#", client_id="mill")
    daemon.stop()
    broker.client().publish(*(("plant/row", {"time": S + 60 * i, "flow": i}) for i in range(100)))
    await_rows(daemon.start(), 100)

    daemon.settings["streams"]["mill"]["mqtt"]["topics"] = "other/#"
    await_broker(daemon.restart(), times=3)
    broker.client().publish(("plant/row", {"time": S + 6000, "old": 1}), ("other/row", {"time": S + 6000, "new": 1}))
    await_rows(daemon, 101)
    assert tags_of(daemon) == ["flow", "new"]


def test_alarms_go_back_in_order_also_those_from_while_the_broker_was_away(millwatch, broker, listen):
    daemon = listen(alarm_topic="alarms/mill")
    daemon.pause()
    broker.kill()
    daemon.resume()
    raise_fault(millwatch, daemon)
    daemon.pause()
    client = broker.start().client("alarms/#")
    daemon.resume()
    daemon.command("alarms", "ack", "mill/fault/FT-201")
    wait_until(lambda: len(client.heard) == 2)
    assert [json.loads(payload) for _, payload in client.heard] == daemon.json_lines("alarms", "history")
    daemon.restart()
    wait_until(lambda: len(client.heard) == 3)
    assert client.heard[2] == client.heard[1]

    # The clearing comes while the broker is away, and is not sent before the daemon's end.
    broker.kill()
    with millwatch.Feed("mill", daemon.ingest) as feed:
        feed.send_rows(readings(rows=4500)[3630:] - [STEP, 0, 0, 0, 0, 0])
    daemon.stop()
    client = broker.start().client("alarms/#")
    history = daemon.start().json_lines("alarms", "history")
    last = [event for event in history if event["alarm"]["kind"] == "FAULT"][-1]
    assert last["alarm"]["state"] == "NORMAL"
    wait_until(lambda: last in [json.loads(payload) for _, payload in client.heard])


@pytest.mark.parametrize(
    ("mqtt", "words"),
    [
        ("{topics: a}", "needs mqtt.broker"),
        ("{broker: 'mqtt://127.0.0.1'}", "needs mqtt.topics"),
        ("{broker: '127.0.0.1:1883', topics: a}", "mqtts://HOST"),
        ("{broker: 'mqtt://me:secret@127.0.0.1', topics: a}", "takes no login"),
        ("{broker: 'mqtt://broker.invalid', topics: a}", "use mqtts://"),
        ("{broker: 'mqtt://127.0.0.1', topics: 'a/#/b'}", "# the last"),
        ("{broker: 'mqtt://127.0.0.1', topics: 'spBv1.0/plant/DDATA/#'}", "spBv1.0/GROUP/#"),
        ("{broker: 'mqtt://127.0.0.1', topics: a, tag: '{feild}'}", "the nearest is {field}"),
        ("{broker: 'mqtt://127.0.0.1', topics: a, user: me, password_file: none}", "cannot be read"),
    ],
)
def test_check_explains_settings_that_will_not_do(tmp_path, mqtt, words):
    (tmp_path / "plant.yaml").write_text(f"streams:\n  mill:\n    kind: sensors\n    mqtt: {mqtt}\n")
    done = subprocess.run([program(), "check", "plant.yaml"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "plant.yaml:4" in done.stderr, words in done.stderr, "secret" in done.stderr) == (
        2,
        True,
        True,
        False,
    ), done.stderr
