"""The routes of docs/api.md, and who may use them."""

import csv
import gzip
import io
import json
import signal
import socket
import urllib.request

import pandas as pd
import pytest
from plant import METERS, STEP, STEP_AT, STREAM, call, get, lose_meters, order, raise_fault, readings
from rig import HTTP, PATIENCE, program, run, wait_until

WATCH = "watch-0123456789abcdef"
OPERATE = "operate-0123456789abcdef"


@pytest.fixture
def daemon(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"mill": STREAM, "campus": METERS}})
    raise_fault(millwatch, daemon)
    return daemon


def state_of(daemon, headers=None):
    return get(daemon, "alarms", stream="mill", headers=headers)["events"][0]["alarm"]["state"]


def test_the_status_follows_a_stream_from_waiting_through_learning_to_its_alarm(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"mill": STREAM}})
    first = get(daemon, "status")
    assert [first["streams"][0][key] for key in ("health", "device", "kind")] == ["WAITING", "cpu", "sensors"]
    with millwatch.Feed("mill", daemon.ingest) as feed:
        feed.send_rows({f"TT-{i}": 50.0 for i in range(5)}, pd.Timestamp("2025-03-01", tz="UTC"))
    assert get(daemon, "status")["streams"][0]["health"] == "LEARNING"
    raise_fault(millwatch, daemon)
    status = get(daemon, "status")
    mill = status["streams"][0]
    assert [mill[key] for key in ("health", "progress", "unacknowledged_alarms", "priority")] == [
        "MONITORING",
        1,
        1,
        "HIGH",
    ]
    assert mill["rows_per_second"] > 0
    assert status["alarm_revision"] != first["alarm_revision"]


def test_why_gives_the_tag_its_band_and_the_start(daemon):
    event = get(daemon, "alarms")["events"][0]
    view = get(daemon, "why", stream="mill", sequence=event["sequence"])
    assert pd.Timestamp(view["alarm"]["alarm"]["began"]) == STEP_AT
    tag = view["tags"][0]
    assert (tag["name"], tag["unit"]) == ("FT-201", "t/h")
    for time, value, expected, margin in zip(tag["times"], tag["mean"], tag["expected"], tag["margin"], strict=True):
        assert value - expected == pytest.approx(STEP if time >= STEP_AT.timestamp() else 0, abs=1.5 * margin)
        assert 0.25 < margin < 0.45


def test_why_a_meter_is_silent_shows_the_share_of_valid_hours(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"campus": METERS}})
    lose_meters(millwatch, daemon, meters=1, times=4)
    view = get(daemon, "why", stream="campus", sequence=get(daemon, "alarms")["events"][0]["sequence"])
    assert [(trend["name"], trend["mean"][-1]) for trend in view["trends"]] == [("valid_share", 0.5)]


def test_the_history_is_paged_filtered_and_exported_whole_and_in_order(millwatch, daemon):
    lose_meters(millwatch, daemon, meters=150, times=4)
    stored = daemon.json_lines("alarms", "history")
    assert len(stored) == 1 + 2 * 150 * 4
    paged, page = [], {"next": ""}
    while not paged or page["next"]:
        page = get(daemon, "history", count=97, before=page["next"])
        paged += page["events"]
    assert paged == stored[::-1]
    assert len(get(daemon, "history", text="METER-149")["events"]) == 8
    assert [event["stream"] for event in get(daemon, "history", priority="high")["events"]] == ["mill"]
    now = get(daemon, "alarms", state="RETURNED_UNACKNOWLEDGED", skip=140)
    assert (now["matching"], len(now["events"])) == (150, 10)
    rows = list(csv.DictReader(io.StringIO(call(daemon, "history.csv")[1].removeprefix("\ufeff"))))
    assert [row["id"] for row in rows] == [event["alarm"]["id"] for event in paged]
    assert rows[-1]["began_utc"] == "2025-03-03 12:00:00"
    assert get(daemon, "ranking", stream="campus", text="METER-14")["fleet"]["size"] == 11


def test_a_mark_shows_in_the_history_at_once(daemon):
    revision, before = get(daemon, "status")["alarm_revision"], get(daemon, "history")["events"]
    assert call(daemon, "commands", order("MARK_TRUE", number=1))[0] == 200
    assert get(daemon, "status")["alarm_revision"] != revision
    assert get(daemon, "history")["events"][1:] == before


def test_alarms_that_were_raised_since_the_last_one_seen_are_not_acknowledged(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"campus": METERS}})
    lose_meters(millwatch, daemon, meters=3, times=2)
    ids = {event["alarm"]["number"]: event["alarm"]["id"] for event in get(daemon, "alarms")["events"]}
    assert call(daemon, "commands", order("ACK", ids["6"], number=3))[0] == 409
    answer = call(daemon, "commands", {**order("ACK", ids["4"], number=5), "more_targets": [ids["5"], ids["6"]]})
    assert answer[1].count("raised anew") == 1
    assert [event["alarm"]["number"] for event in get(daemon, "alarms")["events"]] == ["6"]


def test_an_alarm_that_got_worse_keeps_that_evidence_when_it_is_acknowledged(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"mill": {**STREAM, "stages": ["faults"]}}})
    rows = readings(rows=5000)
    rows.iloc[4500:, 0] += 20 * STEP
    with millwatch.Feed("mill", daemon.ingest) as feed:
        feed.send_rows(rows)
    assert call(daemon, "commands", order("ACK"))[0] == 200
    view = get(daemon, "why", stream="mill", sequence=get(daemon, "alarms")["events"][0]["sequence"])
    assert view["alarm"]["alarm"]["worse"]
    assert max(view["tags"][0]["off_high"]) == pytest.approx(21 * STEP, abs=1)


def test_a_stream_whose_rows_are_all_suppressed_does_not_pass_for_monitored(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"mill": {**STREAM, "suppress_when": "RUN < 1"}}})
    rows = readings(rows=3500).assign(RUN=[1] * 3200 + [0] * 200 + [1] * 100)
    with millwatch.Feed("mill", daemon.ingest) as feed:
        for part, health in [(rows[:3400], "SUPPRESSED"), (rows[3400:], "MONITORING")]:
            feed.send_rows(part)
            feed.drain()
            assert get(daemon, "status")["streams"][0]["health"] == health


def test_a_history_whose_start_is_trimmed_ends_where_that_does(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"campus": {**METERS, "history_limit": "20KiB"}}})
    lose_meters(millwatch, daemon, meters=50, times=4)
    daemon.restart()
    stored = daemon.json_lines("alarms", "history")
    assert 20 < len(stored) < 400
    first = get(daemon, "history", count=10)
    rest = get(daemon, "history", count=1000, before=first["next"])
    assert (first["events"] + rest["events"], rest["next"]) == (stored[::-1], "")
    assert call(daemon, "why", stream="campus", sequence=1)[0] == 404


def test_a_formula_stays_text_in_the_export(millwatch, start_daemon):
    daemon = start_daemon({"streams": {"mill": STREAM}})
    raise_fault(millwatch, daemon, tag="=1+1")
    assert call(daemon, "commands", order("ACK", "mill/fault/=1+1", who="@anna", why='-2,"x";=3'))[0] == 200
    text = call(daemon, "history.csv")[1]
    row = next(csv.DictReader(io.StringIO(text)))
    assert (row["causes"], row["who"], row["why"]) == ("'=1+1", "'@anna", "'-2,\"x\";'=3")
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.strip().startswith(("=", "+", "-", "@"))]


def test_what_will_not_do_is_told_why_and_changes_nothing(daemon):
    for route, body, params, status, words in [
        ("alarm", None, {}, 404, "there are alarms, analytics"),
        ("alarms", None, {"steam": "mill"}, 400, "it takes stream"),
        ("alarms", None, {"stream": "mil"}, 404, "mill"),
        ("alarms", None, {"state": "on"}, 400, "UNACKNOWLEDGED"),
        ("history", None, {"count": "1e3"}, 400, "0 to 1000"),
        ("history", None, {"text": b"\xb0C"}, 400, "UTF-8"),
        ("why", None, {"stream": "mill"}, 400, "sequence"),
        ("why", None, {"stream": "mill", "sequence": 99}, 404, "no alarm event 99"),
        ("tag", None, {"stream": "mill", "name": "FT-210"}, 404, "FT-201"),
        ("tag", None, {"stream": "campus", "name": "FT-201"}, 404, "has no tags"),
        ("meter", None, {"stream": "mill", "name": "x"}, 404, "has no meters"),
        ("commands", None, {}, 405, "POST"),
        ("commands", b"{", {}, 400, "JSON"),
        ("commands", b"[" * 100_000, {}, 400, "JSON"),
        ("commands", b" " * (2 << 20), {}, 413, "1 MiB"),
        ("commands", b" " * (33 << 20), {}, 413, "1 MiB"),
        ("commands", order("RELEARN"), {}, 400, "ACK"),
        ("commands", order("ACK", who=" "), {}, 409, "who"),
        ("commands", order("SHELVE"), {}, 409, "reason"),
    ]:
        answer = call(daemon, route, body, **params)
        assert (answer[0], words in json.loads(answer[1])["error"]) == (status, True), answer
    packed = gzip.compress(json.dumps(order("ACK")).encode())
    assert call(daemon, "commands", packed, {"Content-Encoding": "gzip"})[0] == 411
    assert state_of(daemon) == "UNACKNOWLEDGED"


def test_requests_in_the_name_of_another_site_are_refused(daemon):
    for headers in [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.example:9570"},
    ]:
        assert call(daemon, "alarms", headers=headers)[0] == 403
        assert call(daemon, "commands", order("ACK"), headers)[0] == 403
    assert call(daemon, "commands", order("ACK"), {"Content-Type": "text/plain"})[0] == 415
    assert state_of(daemon) == "UNACKNOWLEDGED"

    daemon.settings["access"] = {"hosts": ["Plant.example"]}
    daemon.write_settings()
    daemon.command("reload")
    assert (
        call(daemon, "commands", order("ACK"), {"Host": "plant.example", "Origin": "https://plant.example"})[0] == 200
    )
    assert state_of(daemon) == "ACKNOWLEDGED"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_one_token_is_to_watch_and_another_to_operate(daemon):
    (daemon.folder / "token").write_text(WATCH)
    (daemon.folder / "shift.token").write_text(OPERATE)
    daemon.settings["access"] = {"watch_tokens": "token", "operate_tokens": ["shift.token"]}
    daemon.restart()
    assert "<html" in daemon.get("/")
    for route in ("status", "alarms", "history", "history.csv", "stream", "none"):
        assert [call(daemon, route, headers=headers)[0] for headers in ({}, bearer(WATCH + "0"))] == [401, 401]
    assert [get(daemon, "status", headers=bearer(token))["may_operate"] for token in (WATCH, OPERATE)] == [False, True]
    assert call(daemon, "commands", order("ACK"), bearer(WATCH))[0] == 403
    assert state_of(daemon, bearer(WATCH)) == "UNACKNOWLEDGED"
    assert call(daemon, "commands", order("ACK"), bearer(OPERATE))[0] == 200
    assert daemon.json_lines("alarms", "list")[0]["alarm"]["action"]["who"] == "anna (token shift)"


def test_http_is_no_way_round_the_keys(daemon):
    run(program(), "keygen", daemon.folder / "daemon")
    daemon.settings["access"] = {"key": "daemon.key"}
    daemon.restart()
    assert [call(daemon, "alarms")[0], call(daemon, "commands", order("ACK"))[0]] == [401, 401]
    assert daemon.metric("millwatch_alarms", state="UNACKNOWLEDGED") == 1


def test_the_page_is_not_compressed_slowly_nor_cut_into_ranges(daemon):
    headers = {"Accept-Encoding": "br, gzip", "Range": "bytes=0-,0-,0-"}
    with HTTP.open(urllib.request.Request(f"http://{daemon.http}/", headers=headers)) as answer:
        assert gzip.decompress(answer.read()).decode() == daemon.get("/")


def test_systemd_hears_of_the_start_each_reload_the_stop_and_that_it_lives(daemon, monkeypatch):
    daemon.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0millwatch-{daemon.http}")
        manager.settimeout(PATIENCE)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@millwatch-{daemon.http}")
        monkeypatch.setenv("WATCHDOG_USEC", "900000")

        def hear(*starts):
            for start in starts:
                wait_until(lambda start=start: manager.recv(4096).decode().startswith(start), start)

        daemon.start()
        hear("READY=1", "WATCHDOG=1", "WATCHDOG=1")
        daemon.process.send_signal(signal.SIGHUP)
        hear("RELOADING=1", "READY=1")
        daemon.stop()
        hear("STOPPING=1")
