"""InfluxDB's routes for writing, with InfluxData's own client and by hand."""

import base64
import gzip
import json
import urllib.error
import urllib.request

import pandas as pd
import pytest
from feed_rig import flush, problems, tags_of, values_of, write_points
from plant import METERS, STREAM, get
from rig import HTTP, PATIENCE

S = int(pd.Timestamp("2025-03-01 12:00", tz="UTC").timestamp())
TOKEN = "feed-0123456789abcdef"
WATCH = "watch-0123456789abcdef"


@pytest.fixture
def daemon(start_daemon):
    streams = {
        "mill": STREAM,
        "pumps": {**STREAM, "influx": {"tag": "{id}.{field}"}},
        "campus": METERS,
        "probe": {"kind": "images"},
    }
    return start_daemon({"streams": streams, "max_message": "2MiB"})


def post(daemon, body, path="/api/v2/write?bucket=mill&precision=s", **headers):
    """The status and the message."""
    data = body.encode() if isinstance(body, str) else body
    request = urllib.request.Request(
        f"http://{daemon.http}{path}", data, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    try:
        with HTTP.open(request, timeout=PATIENCE) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)["message"]


def test_the_official_client_writes_awkward_names_and_what_it_was_told_outlasts_a_kill(millwatch, daemon):
    fields = {"flow, t/h": 1.5, "a=b °C": -2e-7, "running": True, "note": 'a "b",\nc=1 d\\'}
    points = [{"measurement": "m 1", "tags": {"id": "P 1,="}, "fields": fields, "time": S + 60 * i} for i in range(150)]
    write_points(daemon, "pumps", points, "s")
    daemon.restart(kill=True)
    flush(millwatch, daemon, "pumps")
    assert {tag: values_of(daemon, tag, "pumps") for tag in tags_of(daemon, "pumps")} == {
        f"P 1,=.{name}": {S + 60 * i: value for i in range(150)} for name, value in fields.items() if name != "note"
    }


def test_each_precision_and_spelling_gives_the_same_row(millwatch, daemon):
    writes = [
        (f"m a=1i {S}\n", "/write?db=mill&precision=s", {}),
        (
            f"\ufeff# note\r\n\r\n  m,x=y  b=1u  {S}000\r\n",
            "/api/v2/write?org=plant&bucket=mill/autogen&precision=ms",
            {},
        ),
        (f"m c=T {S}000000", "/write?db=mill&rp=autogen&precision=u", {}),
        (
            gzip.compress(b"m d=1e0") + gzip.compress(f" {S}000000000".encode()),
            "/write?db=mill",
            {"Content_Encoding": "gzip"},
        ),
        (iter([b"m e=1.", f"0 {S // 60}".encode()]), "/write?db=mill&precision=m", {}),
        (
            f'm f=1,Quality="It succeeded. StatusGood (0x0)" {S}\nm g=1,Quality="StatusBadSensorFailure" {S}',
            "/write?db=mill&precision=s",
            {},
        ),
    ]
    assert [post(daemon, body, path, **headers) for body, path, headers in writes] == [(204, "")] * len(writes)
    flush(millwatch, daemon)
    assert {tag: values_of(daemon, tag) for tag in tags_of(daemon)} == {**{tag: {S: 1} for tag in "abcdef"}, "g": {}}
    assert daemon.get("/ping") == ""


def test_meters_take_it_too(daemon):
    assert (
        post(daemon, "".join(f"m hall=2 {S + 3600 * i}\n" for i in range(30)), "/write?db=campus&precision=s")[0] == 204
    )
    assert [meter["name"] for meter in get(daemon, "ranking", stream="campus")["fleet"]["meters"]] == ["hall"]


def test_a_bad_line_is_named_and_the_others_are_kept(daemon):
    lines = [
        ("m a=1,5", "'5' has no value"),
        ("m a=1x", "a is '1x'"),
        ("m a=1 b=2", "no blank between fields"),
        ("m", "a name is missing"),
        ('m a="open', "no closing quote"),
        (f"m a=1 {S}000", "check the parameter precision"),
        (f"m a\x01=1 {S}", "cannot name a tag"),
        (f"m,id=2 good=1 {S}", "set influx.tag"),
    ]
    for line, words in lines:
        status, message = post(daemon, f"m good=1 {S}\n{line}\nm good=2 {S}\n")
        assert (status, "partial write: 1 line dropped; line 2" in message, words in message) == (400, True, True), (
            message
        )
    assert daemon.metric("millwatch_rows_received_total") == 2 * len(lines)
    assert (problems(daemon, "malformed"), problems(daemon, "clash"), tags_of(daemon)) == (7, 1, ["good"])
    assert "set influx.tag" in get(daemon, "status")["troubles"][0]


def test_a_stray_quote_costs_only_its_own_line(daemon):
    assert "1 line dropped" in post(daemon, f'm a="open {S}\nm b=1 {S}\nm c=1,note="text" {S}\n')[1]
    assert tags_of(daemon) == ["b", "c"]


def test_what_will_not_do_is_told_why(daemon):
    packed = gzip.compress(f"m a=12345 {S}".encode())
    for body, path, headers, status, words in [
        ("m a=1", "/write?db=mil", {}, 404, "the nearest is 'mill'"),
        ("m a=1", "/write?db=probe", {}, 404, "sensors and meters"),
        ("m a=1", "/api/v2/write?db=mill", {}, 400, "?bucket=mill"),
        ("m a=1", "/write?db=mill&precision=d", {}, 400, "ns, us, ms or s"),
        (f"m a=1 {S}", "/write?db=mill", {}, 400, "add precision=s"),
        ("m a=1", "/write?db=pumps", {}, 400, "has no 'id'"),
        (packed, "/write?db=mill", {}, 400, "Content-Encoding: gzip"),
        (packed[:-9], "/write?db=mill", {"Content_Encoding": "gzip"}, 400, "cut short"),
        (packed, "/write?db=mill", {"Content_Encoding": "br"}, 415, "gzip"),
        (gzip.compress(b" " * (64 << 20)), "/write?db=mill", {"Content_Encoding": "gzip"}, 413, "2MiB"),
        (b" " * (3 << 20), "/write?db=mill", {}, 413, "2MiB"),
        (b"x\n" * 500_000, "/write?db=mill", {}, 400, "10000 lines dropped"),
        ("m a=1", "/write?db=mill", {"Origin": "http://other.example"}, 403, "other sites"),
    ]:
        answer = post(daemon, body, path, **headers)
        assert (answer[0], words in answer[1]) == (status, True), answer
    assert daemon.metric("millwatch_rows_received_total") == 0

    assert post(daemon, "".join(f"m a=1 {S + 60 * i}\n" for i in range(30)))[0] == 204
    status, message = post(daemon, f"m a=1 {S}")
    assert (status, "lateness" in message) == (422, True)


def test_writing_takes_a_token_of_its_own(daemon):
    (daemon.folder / "watch").write_text(WATCH)
    (daemon.folder / "feed").write_text(TOKEN)
    daemon.settings["access"] = {"feed_tokens": ["feed"]}
    daemon.write_settings()
    daemon.command("reload")
    basic = base64.b64encode(f"telegraf:{TOKEN}".encode()).decode()
    for authorization, status in [
        (f"Token {TOKEN}", 204),
        (f"Bearer {TOKEN}", 204),
        (f"Basic {basic}", 204),
        (f"Token {TOKEN}0", 401),
        ("Basic *", 401),
    ]:
        assert post(daemon, f"m a=1 {S}\n" * 20_000, Authorization=authorization, Host="plant.example")[0] == status
    assert post(daemon, f"m a=1 {S}", f"/write?db=mill&precision=s&u=me&p={TOKEN}")[0] == 204
    write_points(daemon, "mill", [{"measurement": "m", "fields": {"a": 1}, "time": S}], "s", TOKEN)
    assert "has no token" in post(daemon, "m a=1")[1]
    assert problems(daemon, "forbidden") == 3 and "has a wrong token" in daemon.log and TOKEN not in daemon.log

    daemon.settings["access"] = {"watch_tokens": "watch"}
    daemon.restart()
    assert post(daemon, "m a=1", Authorization=f"Token {WATCH}")[0] == 401
