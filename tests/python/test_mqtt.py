"""Plain values, JSON and Sparkplug B from a real broker, and alarms back to it."""

import json
import subprocess

import pandas as pd
import pytest
from feed_rig import (
    Broker,
    await_broker,
    await_rows,
    decode,
    encode,
    flush,
    make_certificate,
    metric,
    milliseconds,
    on_change,
    problems,
    tags_of,
    values_of,
)
from plant import METERS, STEP, STREAM, get, raise_fault, readings
from rig import program, wait_until

T0 = pd.Timestamp("2025-03-01 12:00", tz="UTC")
MS, S = milliseconds(T0), int(T0.timestamp())


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path, {"mill": "two words"}) as broker:
        yield broker


@pytest.fixture
def listen(broker, start_daemon):
    """Starts a daemon whose stream has these MQTT settings, and waits for its connection."""

    def start(stream=STREAM, **mqtt):
        daemon = start_daemon({"streams": {"mill": {**stream, "mqtt": {"broker": broker.url, **mqtt}}}})
        await_broker(daemon)
        return daemon

    return start


def alarms(daemon):
    return [(e["alarm"]["kind"], e["alarm"]["transition"]) for e in daemon.json_lines("alarms", "history")]


def lost(daemon):
    return {
        e["alarm"]["subject"]: e["alarm"]["message"] for e in get(daemon, "alarms")["events"] if e["alarm"]["active"]
    }


def test_json_as_gateways_send_it_gives_the_same_values(millwatch, broker, listen):
    daemon = listen({**STREAM, "zone": "Europe/Berlin"}, topics="plant/#")
    payloads = [
        {"time": "2025-03-01T12:00:00Z", "a": 1, "note": "fine", "motor": {"on": True}},
        {"Timestamp": S, "b": "2"},
        {"ts": MS, "values": {"c": 3.0, "absent": None}},
        {"timestamp": MS * 10**6, "value": 4, "unit": "bar"},
        [{"tag": "e", "value": 5, "time": "2025-03-01 13:00", "quality": "Good"}],
        {
            "timestamp": 1.8e12,
            "values": [{"id": "f", "v": 6, "q": True, "t": MS}, {"id": "g", "v": 7, "q": False, "t": MS}],
        },
        b'\xef\xbb\xbf {"time": "2025-03-01T13:00+01:00", "t": 8, "v": 9, "quality": 192}\r\n\0',
    ]
    broker.client().publish(*((f"plant/{i}", payload) for i, payload in enumerate(payloads)))
    await_rows(daemon, 11)
    flush(millwatch, daemon)
    expected = {"a": 1, "motor.on": 1, "b": 2, "c": 3, "plant/3": 4, "e": 5, "f": 6, "t": 8, "v": 9}
    assert {tag: values_of(daemon, tag) for tag in tags_of(daemon)} == {
        **{tag: {S: value} for tag, value in expected.items()},
        **{"absent": {}, "g": {}},
    }
    assert daemon.metric("millwatch_feed_problems_total") == 0


def test_json_keeps_sensors_apart_and_a_bad_status_is_no_value(millwatch, broker, listen):
    daemon = listen(topics="plant/#")
    source_time = "2025-03-01T12:00:00Z"
    payloads = [
        {"time": S, "values": [{"id": 1, "value": 10}, {"id": 2, "value": 90}]},
        {"time": S, "sensor": "TT-1", "value": 3},
        {"time": S, "name": "pump1", "temp": 4},
        {"time": S, "name": "pump2", "temp": 5},
        {"time": S, "readings": [{"flow": 6}, {"flow": 7}]},
        {"ua": {"Value": 8, "SourceTimestamp": source_time}},
        {"failed": {"Value": 0, "StatusCode": {"Symbol": "BadSensorFailure"}, "SourceTimestamp": source_time}},
        {"time": S, "tag": "doubted", "value": 0, "q": False},
    ]
    broker.client().publish(*(("plant/all", payload) for payload in payloads))
    await_rows(daemon, 8)
    flush(millwatch, daemon)
    expected = {"1": 10, "2": 90, "TT-1": 3, "temp": 4, "readings.flow": 6, "ua": 8}
    assert {tag: values_of(daemon, tag) for tag in tags_of(daemon)} == {
        **{tag: {S: value} for tag, value in expected.items()},
        **{"failed": {}, "doubted": {}},
    }
    assert problems(daemon, "clash") == 2


@pytest.mark.parametrize(
    ("first", "second", "tag", "expected"),
    [
        ({"id": 7, "tag": "a"}, {"id": 8, "tag": "b"}, None, {"a": 20, "b": 900}),
        ({"id": "line", "Tag": "a"}, {"id": "line", "tag_name": "b"}, None, {"a": 20, "b": 900}),
        ({"name": "heat", "tag": "a"}, {"name": "heat", "tagName": "b"}, None, {"a": 20, "b": 900}),
        ({"sensor": 1}, {"sensor": 2}, None, {"1": 20, "2": 900}),
        ({"id": 1}, {"id": 2}, None, {"plant/all": 20}),
        ({"id": 1}, {"id": 2}, "{id}", {"1": 20, "2": 900}),
        ({"id": 1}, {"id": 2}, "{topic}", {"plant/all": 900}),
        ({"device": "x", "tag": "a"}, {"device": "y", "tag": "a"}, "{field}", {"a": 20}),
        ({"device": "x", "tag": "a"}, {"device": "y", "tag": "a"}, "{id}.{field}", {"x.a": 20, "y.a": 900}),
    ],
)
def test_two_sensors_on_one_topic_get_a_tag_each_or_a_clash(millwatch, broker, listen, first, second, tag, expected):
    daemon = listen(topics="plant/#", **({"tag": tag} if tag else {}))
    payloads = [{**first, "value": 20, "time": S}, {**second, "value": 900, "time": S + 1}]
    broker.client().publish(*(("plant/all", payload) for payload in payloads))
    wait_until(lambda: daemon.metric("millwatch_rows_received_total") + problems(daemon, "clash") == 2)
    flush(millwatch, daemon)
    assert {tag: values_of(daemon, tag)[S] for tag in tags_of(daemon)} == expected
    assert problems(daemon, "clash") == (900 not in expected.values())


def test_a_bad_status_code_is_no_value_however_it_is_spelled(millwatch, broker, listen):
    daemon = listen(topics="plant/#")
    bad = [-(2**31), 2**31, "0x80000000", "2147483648", {"Code": "0x408F0000"}]
    payloads = [{"tag": f"t{i}", "value": 0, "status": "running", "StatusCode": code} for i, code in enumerate(bad)]
    payloads += [{"flow": 0, "status_code": 2**31}, {"tag": "sound", "value": 1, "StatusCode": "0x0"}]
    broker.client().publish(*(("plant/all", {"time": S, **payload}) for payload in payloads))
    await_rows(daemon, 7)
    flush(millwatch, daemon)
    assert len(tags_of(daemon)) == 7 and [tag for tag in tags_of(daemon) if values_of(daemon, tag)] == ["sound"]


@pytest.mark.parametrize(
    ("payload", "still_held"),
    [
        ({"tag": "a", "value": 0, "quality": 0}, ["b", "c"]),
        ({"time": "12:00:04", "values": [{"tag": "a", "value": 95}]}, ["b", "c"]),
        ('{"tag": "a", "value": NaN}', ["c"]),
    ],
)
def test_a_refused_payload_ends_the_holding_of_what_it_may_have_changed(millwatch, broker, listen, payload, still_held):
    daemon = listen(topics="plant/#", on_change=True)
    broker.client().publish(
        ("plant/one", [{"tag": tag, "value": 1, "time": S} for tag in "ab"]),
        ("plant/one/more", {"c": 1, "time": S}),
        ("plant/one", payload),
        ("plant/clock", {"d": 1, "time": S + 180}),
    )
    wait_until(lambda: "d" in tags_of(daemon))
    flush(millwatch, daemon)
    assert [tag for tag in "abc" if S + 120 in values_of(daemon, tag)] == still_held
    assert problems(daemon, "malformed") == 1


def test_a_held_value_keeps_its_tag_and_ends_with_one_that_cannot_be_read(millwatch, broker, listen):
    daemon = listen(topics="plant/#", on_change=True)
    steps = [("a", 0, {"p": 1, "q1": 1}), ("b", 20, {"p": 9}), ("a", 20, {"q1": "sensor fault"}), ("a", 23, {"p": 2})]
    broker.client().publish(*((f"plant/{topic}", {"time": S + 60 * at, **values}) for topic, at, values in steps))
    await_rows(daemon, 25)
    flush(millwatch, daemon)
    assert (list(values_of(daemon, "p").values()), problems(daemon, "clash")) == ([1] * 23 + [2], 1)
    assert max(values_of(daemon, "q1")) < S + 60 * 21


def test_plain_values_are_of_their_arrival_and_a_retained_one_proves_nothing(millwatch, broker, listen):
    broker.client().publish(("plant/old/flow", "1"), retain=True)
    daemon = listen(topics="plant/+/flow", tag="{2}.{field}")
    texts = {"a": " +21.5\n", "b": "ON", "c": '"-3e2"', "d": "Bad", "e": ""}
    broker.client().publish(*((f"plant/{name}/flow", text) for name, text in texts.items()))
    await_rows(daemon, 4)
    flush(millwatch, daemon)
    found = {tag: values_of(daemon, tag) for tag in tags_of(daemon)}
    assert {tag: list(values.values()) for tag, values in found.items()} == {
        "a.flow": [21.5],
        "b.flow": [1],
        "c.flow": [-300],
        "d.flow": [],
    }
    assert abs(min(found["a.flow"]) - pd.Timestamp.now("UTC").timestamp()) < 600


def test_what_cannot_be_read_is_counted_and_explained_and_costs_nothing_else(broker, listen):
    daemon = listen(topics=["plant/#", "spBv1.0/#"])
    client = broker.client()
    client.publish(("plant/first", {"time": S, "flow": 1}))
    for count, (topic, payload, words) in enumerate(
        [
            ("plant/x", "21,5", "decimal: comma"),
            ("plant/x", b"\xb0C", "is no value"),
            ("plant/x", '{"a": NaN}', "send null"),
            ("plant/x", {"note": "text"}, "has no value"),
            ("plant/x", {"time": 86400, "a": 1}, "not from 2001"),
            ("plant/x", {"time": "01/02/2025 10:00", "a": 1}, "set date_order"),
            ("plant/x", {"value": 1, "quality": 0}, "set quality"),
            ("plant/x", {"yield": 1, "quality": 85}, "ignore"),
            ("plant/x", {"time": S, "a\n": 1, "sound": 1}, "cannot name a tag"),
            ("plant/x", '{"a":' * 100_000 + "1" + "}" * 100_000, "nested"),
            ("plant/x", " " * (5 << 20), "4MiB"),
            ("plant/second", {"time": S, "flow": 2}, "comes from 'plant/first' already"),
            ("spBv1.0/plant/NDATA/edge", b"\xff\xff", "no Sparkplug B payload"),
            ("spBv1.0/plant/DATA", b"", "no topic of Sparkplug B"),
        ],
        start=1,
    ):
        client.publish((topic, payload))
        wait_until(lambda count=count: daemon.metric("millwatch_feed_problems_total") == count, words)
        assert words in get(daemon, "status")["troubles"][0]
    await_rows(daemon, 2)
    assert tags_of(daemon) == ["flow", "sound"]
    assert [problems(daemon, reason) for reason in ("malformed", "oversized", "clash")] == [12, 1, 1]


def test_a_meter_with_a_wrong_unit_costs_no_other_its_reading(broker, listen):
    daemon = listen(METERS, topics="meters/+", tag="{field}")
    units = {"hall": "kWh", "mains": "V", "shed": "Wh"}
    broker.client().publish(*((f"meters/{name}", {"time": S, "value": 2, "unit": units[name]}) for name in units))
    await_rows(daemon, 2)
    assert "the unit of mains is 'V'" in get(daemon, "status")["troubles"][0]


def test_sparkplug_has_types_quality_units_templates_and_devices(millwatch, broker, listen):
    daemon = listen(topics="spBv1.0/plant/#")
    quality = {"Quality": {"type": "Int32", "value": 500}}
    member = [metric("speed", 5.0)]
    birth = [
        metric("bdSeq", 3, "UInt64"),
        metric("Node Control/Rebirth", False, "Boolean"),
        metric(
            "cold",
            -40,
            "Int16",
            alias=1,
            timestamp=MS - 10**9,
            properties={"engUnit": {"type": "String", "value": "°C"}},
        ),
        metric("count", 4_000_000_000, "UInt32", alias=2),
        metric("label", "text", "String", alias=3),
        metric("Motor", {"isDefinition": True, "metrics": member}, "Template"),
        metric("M1", {"isDefinition": False, "templateRef": "Motor", "metrics": member}, "Template"),
    ]
    topics = [
        "NBIRTH/edge",
        "DBIRTH/edge/pump",
        "NDATA/edge",
        "DDATA/edge/pump",
        "NDATA/edge",
        "DDEATH/edge/pump",
        "NDATA/edge",
    ]
    metrics = [
        (0, birth),
        (0, [metric("on", True, "Boolean", alias=4)]),
        (1, [metric(None, -41, "Int16", alias=1), metric(None, "more", "String", alias=3)]),
        (1, [metric(None, False, "Boolean", alias=4)]),
        (2, [metric(None, 0, "Int16", alias=1, properties=quality), metric(None, None, "UInt32", alias=2)]),
        (2, []),
        (4, [metric("cold", -42, "Int16")]),
    ]
    payloads = encode(
        *({"timestamp": MS + 60_000 * at, "seq": seq, "metrics": some} for seq, (at, some) in enumerate(metrics))
    )
    broker.client().publish(
        *((f"spBv1.0/plant/{topic}", payload) for topic, payload in zip(topics, payloads, strict=True))
    )
    await_rows(daemon, 13)
    flush(millwatch, daemon)
    assert {
        tag: {(time - S) // 60: value for time, value in values_of(daemon, tag).items()} for tag in tags_of(daemon)
    } == {
        "cold": {0: -40, 1: -41, 4: -42},
        "count": {0: 4e9, 1: 4e9},
        "M1/speed": {0: 5, 1: 5, 2: 5, 3: 5},
        "pump/on": {0: 1, 1: 0},
    }
    assert get(daemon, "tag", stream="mill", name="cold")["tags"][0]["unit"] == "°C"
    assert list(lost(daemon)) == ["plant/edge/pump"]
    assert daemon.metric("millwatch_feed_problems_total") == 0


def test_an_alias_holds_only_from_a_birth_to_a_gap_and_the_node_is_asked_again(broker, listen):
    daemon = listen(topics="spBv1.0/plant/#")
    client = broker.client("spBv1.0/plant/NCMD/#")

    def send(kind, seq, *metrics):
        client.publish((f"spBv1.0/plant/{kind}/edge", encode({"timestamp": MS, "seq": seq, "metrics": metrics})[0]))

    send("NDATA", 7, *[metric(None, 1.0, alias=1)] * 50)
    wait_until(lambda: client.heard and problems(daemon, "unknown_alias") == 50, "a request")
    assert client.heard[0][0] == "spBv1.0/plant/NCMD/edge"
    assert [(m["name"], m["value"]) for m in decode(client.heard[0][1])["metrics"]] == [("Node Control/Rebirth", True)]
    assert "no birth has named alias 1" in daemon.log and tags_of(daemon) == []

    send("NBIRTH", 0, metric("bdSeq", 2, "UInt64"), metric("flow", 1.0, alias=1))
    send("NDEATH", None, metric("bdSeq", 1, "UInt64"))
    send("NDATA", 1, metric(None, 2.0, alias=1))
    asked = len(client.heard)
    send("NDATA", 3, metric(None, 3.0, alias=1))
    wait_until(lambda: len(client.heard) > asked, "another request")
    assert [problems(daemon, "sequence_gap"), problems(daemon, "unknown_alias")] == [1, 51]
    assert (daemon.metric("millwatch_rows_received_total"), lost(daemon)) == (2, {})
    assert len(client.heard) < 10

    send("NDEATH", None, metric("bdSeq", 2, "UInt64"))
    assert list(wait_until(lambda: lost(daemon))) == ["plant/edge"]
    asked = len(client.heard)
    daemon.restart()
    wait_until(lambda: len(client.heard) > asked, "a request to the node that was dead")
    send("NBIRTH", 0, metric("bdSeq", 3, "UInt64"))
    wait_until(lambda: not lost(daemon))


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
    assert alarms(daemon) == [("SOURCE_LOST", "RAISED"), ("SOURCE_LOST", "CLEARED")]
    for tag in ("setpoint", "level", "TT-1"):
        times = pd.to_datetime(list(values_of(daemon, tag)), unit="s", utc=True)
        # After `stale_after`, as for any feed.
        assert not times[(times >= rows.index[3105]) & (times < rows.index[3150])].size
        assert times[times >= rows.index[3150]].to_series().diff().max() < pd.Timedelta("10min")


def test_a_plain_value_on_change_stands_by_the_clock_while_its_source_lives(broker, listen):
    client = broker.client()
    client.publish(("plant/valve", "40"), ("plant/status", "online"), retain=True)
    stream = {"kind": "sensors", "interval": "20ms", "window": "1h"}
    daemon = listen(stream, topics="plant/#", on_change=True, status_topic="plant/status")
    await_rows(daemon, 40)
    assert set(values_of(daemon, "plant/valve").values()) == {40}
    client.publish(("plant/status", "offline"), retain=True)
    assert "offline" in wait_until(lambda: lost(daemon))["plant/status"]
    client.publish(("plant/status", {"state": "online"}), ("plant/other", "1"))
    wait_until(lambda: not lost(daemon))
    ended = pd.Timestamp.now("UTC").timestamp()
    await_rows(daemon, daemon.metric("millwatch_rows_received_total") + 60)
    assert max(values_of(daemon, "plant/valve", seconds=3600)) < ended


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
