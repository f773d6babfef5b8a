"""The OPC UA bridge, between a server of another stack and the real daemon."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from opcua_rig import Bridge, Server, make_certificate, play
from plant import STREAM, call, get, readings
from rig import PATIENCE, program, run, wait_until

START = pd.Timestamp("2025-03-01", tz="UTC")
MINUTE = pd.Timedelta(minutes=1)
# A row without a value shows as one.
MILL = {"streams": {"mill": {**STREAM, "stale_after": "0s"}}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Each test has a folder of its own in it."""
    with Server(tmp_path_factory.mktemp("server")) as shared:
        yield shared


@pytest.fixture
def bridge(installed_client, tmp_path):
    def start(server, daemon, *options, stream="mill"):
        return Bridge(stream, server.url, daemon, tmp_path / "bridge.log", *options)

    return start


def begin(bridge, server, times=1):
    bridge.wait_for("following", times)
    server.settle()


def flush(millwatch, daemon):
    with millwatch.Feed("mill", daemon.ingest) as feed:
        feed.flush()


def series(daemon, tag):
    return get(daemon, "tag", stream="mill", name=tag)["tags"][0]


def values(daemon, tag):
    """The good ones, by the minutes since START."""
    found = series(daemon, tag)
    pairs = zip(found["times"], found["mean"], strict=True)
    return {(time - START.timestamp()) / 60: value for time, value in pairs if value != "NaN"}


def alarms(millwatch, daemon):
    with millwatch.Console(daemon.control).events(["alarm"], since="0") as events:
        return [(event.alarm.id, event.alarm.active) for event in events.catch_up()]


def ramp(rows):
    return pd.DataFrame({"Flow": np.arange(rows)}, index=pd.date_range(START, periods=rows, freq="min"))


def test_nodes_and_folders_arrive_with_their_times_units_and_status(millwatch, start_daemon, server, bridge):
    daemon = start_daemon(MILL)
    server.add("Mill/Flow", unit="t/h")
    server.add("Mill/Drive/Running", type="Boolean")
    server.add("Mill/Setpoint", "Mill/Level", "Yard/Wind", "Yard/Rain")
    server.add("Mill/Recipe", type="String")
    server.add("Mill/Spectrum", rank=1)
    server.add("Mill/Mode", type="BaseDataType")
    server.write([("Mill/Setpoint", START - pd.Timedelta(hours=3), 7)])
    listed = ["--node", "ns=1;s=Yard/Wind", "--node", "nsu=urn:server;s=Mill/Level", "LT-1"]
    with bridge(server, daemon, "--folder", "ns=1;s=Mill", *listed) as running:
        begin(running, server)
        flows = [(0, 10), (1.4, 11), (2.6, 12), (4, 13, "Uncertain"), (6, 14), (7, 0, "BadSensorFailure")]
        others = [("Mill/Drive/Running", 1, True), ("Mill/Level", 8, 3), ("Yard/Wind", 9, 4), ("Yard/Rain", 9, 5)]
        modes = [("Mill/Mode", 0, 1), ("Mill/Mode", 1, "manual"), ("Mill/Mode", 2, "auto")]
        samples = [("Mill/Flow", *flow) for flow in flows] + others + modes
        server.write((path, START + minutes * MINUTE, *rest) for path, minutes, *rest in samples)
        server.settle()
        running.stop()
        assert "following 6 tags" in running.log
        assert "Mode is 'auto', which counts as bad; leave it out (values that are no number: 2)" in running.log
    flush(millwatch, daemon)
    # A value stands until the status changes, which is after the start of the rows 4 and 7.
    assert values(daemon, "Flow") == {0: 10, 1: 11, 2: 11, 3: 12, 4: 12, 6: 14, 7: 14}
    assert series(daemon, "Flow")["unit"] == "t/h"
    assert values(daemon, "Setpoint") == dict.fromkeys(range(10), 7)
    assert values(daemon, "Drive.Running") == dict.fromkeys(range(1, 10), 1)
    assert values(daemon, "LT-1") == {8: 3, 9: 3}
    assert values(daemon, "Wind") == {9: 4}
    assert values(daemon, "Mode") == {0: 1, 1: 1}
    assert call(daemon, "tag", stream="mill", name="Rain")[0] == 404
    assert daemon.metric("millwatch_rows_dropped_total") == 0


def test_meters_are_not_repeated_and_the_daemons_keys_work(start_daemon, server, bridge, tmp_path):
    for name in ("daemon", "gateway"):
        run(program(), "keygen", name, cwd=tmp_path)
    campus = {"kind": "meters", "interval": "1h", "lateness": "0s"}
    daemon = start_daemon(
        {"access": {"key": "../daemon.key", "feed": ["../gateway.pub"]}, "streams": {"campus": campus}}
    )
    server.add("Campus/Library", unit="kW·h")
    server.write([("Campus/Library", START, 5)])
    keys = ["--key", tmp_path / "gateway.key", "--server-key", tmp_path / "daemon.pub"]
    with bridge(server, daemon, "--folder", "ns=1;s=Campus", *keys, stream="campus") as running:
        begin(running, server)
        server.write(
            [("Campus/Library", START + 60 * MINUTE, 6, "Uncertain"), ("Campus/Library", START + 300 * MINUTE, 7)]
        )
        server.settle()
        running.stop()
    assert daemon.metric("millwatch_rows_received_total") == daemon.metric("millwatch_rows_processed_total") == 3


def test_an_encrypted_session_needs_the_password_and_both_certificates(start_daemon, bridge, tmp_path):
    daemon = start_daemon(MILL)
    ours, strange = make_certificate(tmp_path, "bridge"), make_certificate(tmp_path, "stranger")
    (tmp_path / "right").write_text("s3cret word\n")
    (tmp_path / "wrong").write_text("guess\n")
    with Server(tmp_path / "server", users={"anna": "s3cret word"}, trusted=[ours[0]]) as server:
        server.add("Flow")

        def secured(own=ours, trusted=server.certificate, password="right"):
            files = ["--certificate", own[0], "--private-key", own[1], "--server-certificate", trusted]
            return [*files, "--user", "anna", "--password-file", tmp_path / password]

        for options, status, advice in [
            (secured(password="wrong"), 2, "check --user and --password-file"),
            (secured(own=strange), 1, "have it trust --certificate"),
            (secured(trusted=strange[0]), 2, "is not the trusted one"),
            ([], 2, "the server wants security"),
        ]:
            with bridge(server, daemon, "--node", "ns=1;s=Flow", *options) as refused:
                assert refused.process.wait(PATIENCE) == status
                assert advice in refused.log and len(refused.log.splitlines()) == 1

        with bridge(server, daemon, "--node", "ns=1;s=Flow", *secured()) as running:
            begin(running, server)
            server.write([("Flow", START, 1)])
            wait_until(lambda: daemon.metric("millwatch_rows_received_total") == 1)
            running.stop()
            assert "s3cret" not in running.log


def test_a_restart_of_the_server_is_a_gap_and_no_drift(millwatch, start_daemon, server, bridge):
    daemon = start_daemon({"streams": {"mill": {**STREAM, "window": "2h", "baseline": "16h"}}})
    frame = readings(rows=1600).assign(Setpoint=7)
    before, after = frame[:1100], frame[1300:]
    server.add(*(f"Restart/{tag}" for tag in frame))
    with bridge(server, daemon, "--folder", "ns=1;s=Restart") as running:
        begin(running, server)
        play(server, before, "Restart")
        server.kill()
        lost = f"mill/link/{server.url}"
        assert wait_until(lambda: alarms(millwatch, daemon)) == [(lost, True)]
        server.start((f"Restart/{tag}", after.index[0], value) for tag, value in after.iloc[0].items())
        begin(running, server, times=2)
        play(server, after[1:], "Restart")
        running.stop()
    flush(millwatch, daemon)
    assert alarms(millwatch, daemon) == [(lost, True), (lost, False)]
    assert "Learned from" in daemon.log
    for tag in ("FT-201", "Setpoint"):
        minutes = values(daemon, tag)
        assert max(minutes) > 1590 and not any(1120 < minute < 1290 for minute in minutes)


def test_a_tag_that_never_changes_is_fresh_until_the_server_freezes(millwatch, start_daemon, server, bridge):
    quick = {"kind": "sensors", "interval": "100ms", "window": "10m", "hop": "1m", "stale_after": "0s"}
    daemon = start_daemon({"streams": {"mill": quick}})
    server.add("Tank/Level")
    server.write([("Tank/Level", START, 7)])
    lost = f"mill/link/{server.url}"
    began = pd.Timestamp.now("UTC")
    with bridge(server, daemon, "--folder", "ns=1;s=Tank", "--timeout", "3") as running:
        wait_until(lambda: daemon.metric("millwatch_rows_processed_total") >= 20)
        held = series(daemon, "Level")
        assert set(held["mean"]) == {7} and held["times"][0] > began.timestamp() - 1

        server.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(server.process.pid, os.WUNTRACED)
            frozen = pd.Timestamp.now("UTC")
            wait_until(lambda: alarms(millwatch, daemon)[-1:] == [(lost, True)])
            noticed = pd.Timestamp.now("UTC")
        finally:
            server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: alarms(millwatch, daemon)[-1] == (lost, False))
        rows = daemon.metric("millwatch_rows_received_total")
        wait_until(lambda: daemon.metric("millwatch_rows_received_total") > rows)
        running.stop()
    flush(millwatch, daemon)
    times = [START + minutes * MINUTE for minutes in values(daemon, "Level")]
    middle = frozen + (noticed - frozen) / 2
    assert max(times) > noticed and not any(middle < time < noticed - pd.Timedelta("100ms") for time in times)


def test_nothing_is_lost_while_the_daemon_is_away(millwatch, start_daemon, server, bridge):
    daemon = start_daemon(MILL)
    daemon.stop()
    frame = ramp(90)
    server.add("Away/Flow")
    with bridge(server, daemon, "--folder", "ns=1;s=Away") as running:
        begin(running, server)
        play(server, frame[:30], "Away")
        daemon.start()
        wait_until(lambda: daemon.metric("millwatch_rows_processed_total") > 0)
        play(server, frame[30:60], "Away")
        daemon.kill()
        play(server, frame[60:], "Away")
        running.process.send_signal(signal.SIGTERM)
        daemon.start()
        assert running.process.wait(PATIENCE) == 0
    flush(millwatch, daemon)
    assert values(daemon, "Flow") == {minute: minute for minute in range(90)}


def test_it_goes_on_with_a_daemon_that_has_lost_its_state(millwatch, start_daemon, server, bridge):
    daemon = start_daemon(MILL)
    frame = ramp(40)
    server.add("Anew/Flow")
    with bridge(server, daemon, "--folder", "ns=1;s=Anew") as running:
        begin(running, server)
        # The second is sent only once the first is acknowledged.
        for rows in (frame[:10], frame[10:20]):
            received = daemon.metric("millwatch_rows_received_total")
            play(server, rows, "Anew")
            wait_until(lambda before=received: daemon.metric("millwatch_rows_received_total") > before)
        daemon.settings["state_dir"] = "other"
        daemon.restart()
        play(server, frame[20:], "Anew")
        running.stop()
        assert "the bridge starts its feed anew" in running.log
    flush(millwatch, daemon)
    assert values(daemon, "Flow").items() >= {minute: minute for minute in range(20, 40)}.items()


def test_past_the_bound_the_oldest_go_and_are_counted(millwatch, start_daemon, server, bridge):
    daemon = start_daemon(MILL)
    daemon.stop()
    frame = ramp(600)
    server.add("Full/Flow", "Full/Setpoint")
    server.write([("Full/Setpoint", START, 7)])
    with bridge(server, daemon, "--folder", "ns=1;s=Full", "--buffer", "399") as running:
        begin(running, server)
        for start in (0, 200, 400):
            play(server, frame[start : start + 200], "Full")
        daemon.start()
        running.stop()
        drops = [line for line in running.log.splitlines() if "the buffer of 399 samples is full" in line]
        assert drops[-1].endswith("(samples dropped: 400)")
    flush(millwatch, daemon)
    flows = values(daemon, "Flow")
    assert flows == {minute: minute for minute in range(400, 600)}
    assert values(daemon, "Setpoint") == dict.fromkeys(flows, 7)


def test_it_says_what_is_lost_if_it_must_end_without_the_daemon(start_daemon, server, bridge):
    daemon = start_daemon(MILL)
    daemon.stop()
    server.add("Alone/Flow")
    with bridge(server, daemon, "--folder", "ns=1;s=Alone", "--timeout", "2") as running:
        running.wait_for("following")
        running.stop(status=1)
        assert "samples are lost" in running.log


def test_a_replay_gives_the_rows_that_the_client_does(millwatch, start_daemon, server, bridge):
    daemon = start_daemon({"streams": {"mill": STREAM, "direct": STREAM}})
    # Rounded, so that many a value is like the one before, and is not reported.
    frame = readings(rows=600).round()
    server.add(*(f"Replay/{tag}" for tag in frame))
    with bridge(server, daemon, "--folder", "ns=1;s=Replay") as running:
        begin(running, server)
        play(server, frame, "Replay")
        running.stop()
    flush(millwatch, daemon)
    with millwatch.Feed("direct", daemon.ingest) as feed:
        feed.send_rows(frame)
        feed.flush()
    for tag in frame:
        assert series(daemon, tag) == get(daemon, "tag", stream="direct", name=tag)["tags"][0]


def test_wrong_nodes_and_streams_say_what_would_work(start_daemon, server, bridge):
    daemon = start_daemon(MILL)
    server.add("East/Flow", "West/Flow")
    server.add("East/Recipe", type="String")
    for stream, options, advice in [
        ("mill", ["--node", "ns=1;s=East/Flwo"], "no node ns=1;s=East/Flwo; check the id. Its namespaces are 0 (http"),
        ("mill", ["--node", "ns=1;s=East/Recipe"], "holds no single number or boolean; leave it out"),
        ("mill", ["--folder", "ns=1;s=East", "--folder", "ns=1;s=West"], "name, with --node 'ns=1;s=West/Flow' TAG"),
        ("mill", ["--node", "Flow"], "'Flow' is no node id; write 'ns=2;s=Flow'"),
        ("mil", ["--node", "ns=1;s=East/Flow"], "'mill'"),
    ]:
        with bridge(server, daemon, *options, stream=stream) as refused:
            assert refused.process.wait(PATIENCE) == 2
            assert advice in refused.log and "Traceback" not in refused.log


def test_the_command_explains_wrong_usage_and_a_missing_extra(installed_client, start_daemon, server, tmp_path):
    daemon = start_daemon(MILL)
    (tmp_path / "nodes").write_text("# The mill\n--node 'ns=1;s=Main flow' FT-201 FT-202\n")
    for words, status, advice in [
        ([server.url], 2, "--node or --folder"),
        ([server.url.replace("//", "//anna:s3cret@"), "--node", "i=1"], 2, "keep the user out of the URL"),
        ([server.url, f"@{tmp_path / 'nodes'}"], 2, "at most one tag"),
        ([server.url, "--node", "i=1", "--user", "anna", "--password-file", "word"], 2, "needs --certificate"),
        ([server.url, "--node", "i=1"], 1, "millwatch[opcua]"),
    ]:
        command = [sys.executable, installed_client / "bin/millwatch-opcua", "--to", daemon.ingest, "mill", *words]
        env = {**os.environ, "PYTHONPATH": str(installed_client)}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == status and advice in done.stderr and "s3cret" not in done.stderr


@pytest.fixture
def hold(millwatch):
    """Gives one Holder a report at a time of a fake clock, and returns (tag, time, value), all in seconds."""
    from millwatch.opcua._holding import Holder, Report, Sample

    def take(now, changes=(), states=()):
        lists = (
            [Sample(tag, s * 10**9, v, "good" if v else "bad") for tag, s, v in some] for some in (states, changes)
        )
        sent = take.holder.take(Report(*lists, wall=now * 10**9, monotonic=now * 10**9), {"interval": "10s"})
        return [(sample.tag, sample.time // 10**9, sample.value) for sample in sent]

    take.holder = Holder()
    return take


def test_a_late_sample_corrects_the_rows_that_are_still_open(hold):
    assert hold(100, [("a", 100, 1)]) == [("a", 100, 1)]
    assert hold(140) == [("a", start, 1) for start in (105, 115, 125, 135)]
    assert sorted(hold(141, [("a", 101, 2)])) == [("a", 101, 2), ("a", 115, 2), ("a", 125, 2), ("a", 135, 2)]


def test_wrong_stamps_neither_move_the_time_nor_keep_a_bad_tag_alive(hold):
    assert hold(100, [("a", 100, 1), ("b", 900, 2), ("a", 3, 0)]) == [("a", 100, 1), ("a", 3, 0), ("b", 900, 2)]
    assert hold(110) == [("b", 105, 2)]
    assert hold(111, [("c", 130, 0)]) == [("b", 115, 2), ("b", 125, 2), ("c", 130, 0)]
    assert hold(134) == []


def test_a_long_jump_is_not_filled(hold):
    hold(10**6, [("a", 100, 1)])
    assert hold(10**6, [("b", 20_000, 2)]) == [("a", 19_995, 1), ("b", 20_000, 2)]


def test_an_outage_is_not_filled_from_a_stamp_within_it(hold):
    hold(100, [("a", 100, 1)])
    hold.holder.forget()
    assert hold(500, [("b", 200, 3)], states=[("a", 100, 1)]) == [("a", 495, 1), ("b", 200, 3), ("b", 495, 3)]


def test_a_recording_that_starts_late_takes_the_time_back(hold):
    assert hold(10**6, states=[("a", 50, 1)]) == []
    assert hold(10**6 + 10) == [("a", 10**6 + 5, 1)]
    assert hold(10**6 + 11, [("b", 100, 2)]) == [("a", 95, 1), ("b", 100, 2)]


def test_a_first_change_from_a_slow_clock_does_not_stop_the_rows(hold):
    hold(1000, states=[("a", 50, 1)])
    hold(1010)
    hold(1011, [("b", 700, 2)])
    assert hold(1020) == [("a", 1015, 1), ("b", 1015, 2)]
