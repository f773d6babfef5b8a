"""Sparkplug B from a real broker, as an independent encoder writes it."""

from feed_rig import MS, S, await_rows, decode, encode, flush, lost, metric, problems, tags_of, values_of
from plant import get
from rig import wait_until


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
