"""Plain values and JSON from a real broker, and payloads that cannot be read."""

import pandas as pd
import pytest
from feed_rig import MS, S, await_rows, flush, lost, problems, tags_of, values_of
from plant import METERS, STREAM, get
from rig import wait_until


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
