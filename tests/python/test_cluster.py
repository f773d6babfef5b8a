"""Workers on real NATS servers."""

import contextlib
import json
import shutil
import subprocess

import numpy as np
import pytest
import yaml
from cluster_rig import ROWS, Cluster, Plant, Servers, go_through_mishaps, history_of, streams_of, wipe
from feed_rig import make_certificate, write_points
from nats_relay import Relay
from plant import STREAM, call, get, order, raise_fault, readings
from rig import CHECKOUT, PATIENCE, program, run, wait_until

PINNED = {"mill": {**STREAM, "worker": 1}, "kiln": {**STREAM, "worker": 0}}


@pytest.fixture
def server(tmp_path):
    with Servers(tmp_path, 1) as servers:
        yield servers


@pytest.fixture
def pair(server, tmp_path):
    with Cluster(tmp_path, server, PINNED) as cluster:
        cluster.resize(2)
        wait_until(
            lambda: all(not get(worker, "status")["troubles"] for worker in cluster.workers), "the workers to meet"
        )
        yield cluster


def test_300_streams_get_over_each_mishap_with_the_history_of_a_single_daemon(millwatch, start_daemon, tmp_path):
    single = start_daemon({"streams": streams_of(300)})
    with Plant(millwatch, single.ingest, 300) as plant:
        plant.send(ROWS)
    expected = history_of(single)
    single.kill()
    assert len({event["stream"] for event in expected}) == 300

    with Servers(tmp_path) as servers, Cluster(tmp_path, servers, streams_of(300)) as cluster:
        cluster.resize(3)
        with Plant(millwatch, cluster.workers[0].ingest, 300) as plant:
            for name, seconds in go_through_mishaps(plant, cluster, servers):
                print(f"{name}: {seconds:.1f} s")
                assert (
                    sum(worker.metric("millwatch_rows_processed_total") for worker in cluster.workers)
                    == 300 * plant.sent
                )

            plant.send()
            first, cluster.workers[2] = cluster.workers[2], cluster.make(2, 4)
            cluster.workers[2].start()
            assert first.process.wait(PATIENCE) == 1 and "has been taken over" in first.log
            plant.send(ROWS - plant.sent)
            plant.drain()
        assert sum(worker.metric("millwatch_rows_processed_total") for worker in cluster.workers) == 300 * ROWS
        assert history_of(cluster.workers[3]) == expected
        # The server that was killed may now hold other messages, so none but the leader may answer a read.
        assert not any(servers.ask(f"STREAM.INFO.millwatch-{i}", {})["config"]["allow_direct"] for i in range(8))


@pytest.mark.parametrize("emptied", [False, True])
def test_each_server_has_all_streams_whole_after_a_restart(millwatch, tmp_path, emptied):
    streams = {name: {**stream, "journal_limit": "4KiB"} for name, stream in streams_of(24).items()}
    with Servers(tmp_path) as servers, Cluster(tmp_path, servers, streams) as cluster:
        worker = cluster.make(0, 1).start()
        with Plant(millwatch, worker.ingest, 24) as plant:
            plant.send(300)
            plant.drain()
            worker.kill()
            servers.kill(0)
            if emptied:
                shutil.rmtree(tmp_path / "nats-0")
            servers.start(0)
            wipe(worker)
            worker.start()
            plant.send(10)
        assert worker.metric("millwatch_rows_processed_total") == 24 * plant.sent
        wait_until(lambda: len({servers.state(i).get("messages") for i in range(3)}) == 1, "the replicas to agree")


def test_two_workers_with_one_number_do_not_double_an_alarm(millwatch, server, tmp_path):
    with Cluster(tmp_path, server, {"mill": STREAM}) as cluster:
        first, second = cluster.make(0, 1).start(), cluster.make(0, 1)
        with millwatch.Feed("mill", first.ingest, patience=PATIENCE) as feed:
            feed.send_rows(readings()[:3000])
        with pytest.raises(millwatch.NoAnswer), millwatch.Feed("mill", first.ingest, patience=3) as feed:
            # The first gets the alarm's rows before it can notice the second.
            first.pause()
            second.start()
            feed.send_rows(readings()[3000:])
            first.resume()
        with millwatch.Feed("mill", second.ingest) as feed:
            feed.send_rows(readings()[3000:])
        assert first.process.wait(PATIENCE) == 1
        assert (first.log.count("FAULT raised"), second.log.count("FAULT raised")) == (0, 1)
        second.kill()
        wipe(second)
        assert len(history_of(second.start())) == 1


def test_any_worker_shows_and_operates_all_alarms_and_takes_all_data(millwatch, pair):
    near, owner = pair.workers
    with subprocess.Popen(
        [program(), "watch", "--from", near.control, "--since", "0", "--json"], stdout=subprocess.PIPE
    ) as watch:
        raise_fault(millwatch, near)
        event = next(event for event in map(json.loads, watch.stdout) if "alarm" in event)
        watch.terminate()
    assert (
        near.json_lines("alarms", "list") == [event] == get(near, "alarms")["events"] == get(near, "history")["events"]
    )
    assert get(near, "why", stream="mill", sequence=1)["tags"][0]["name"] == "FT-201"
    assert "FT-201" in near.command("baseline", "show", "--stream", "mill")
    assert call(near, "commands", order("SHELVE"))[0] == 409 and call(near, "tag", stream="mill", name="x")[0] == 404
    assert call(near, "commands", order("ACK"))[0] == 200
    assert [get(worker, "alarms")["events"][0]["alarm"]["state"] for worker in pair.workers] == ["ACKNOWLEDGED"] * 2
    assert [(s["name"], s["health"]) for s in get(near, "status")["streams"]] == [
        ("kiln", "WAITING"),
        ("mill", "MONITORING"),
    ]
    assert [worker.metric("millwatch_alarms_active") for worker in pair.workers] == [0, 1]

    readings()[:100].to_csv(near.folder / "rows.csv", index_label="time")
    run(program(), "send", "kiln", near.folder / "rows.csv", "--to", owner.ingest)
    write_points(owner, "kiln", [{"measurement": "m", "fields": {"TT-0": 1}, "time": "1740794400"}], "s")
    assert near.metric("millwatch_rows_received_total", stream="kiln") == 101

    owner.kill()
    assert "Worker 1 is out of reach" in wait_until(lambda: get(near, "status")["troubles"])[0]
    assert get(near, "status")["streams"][1]["health"] == "STOPPED" and get(near, "alarms")["matching"] == 1
    assert [call(near, "commands", order("ACK"))[0], call(near, "history.csv")[0]] == [503, 503]
    assert get(near, "alarms")["troubles"] == get(near, "status")["troubles"]
    for listing in ("list", "history"):
        with pytest.raises(AssertionError, match="out of reach"):
            near.command("alarms", listing)
    wipe(owner)
    owner.start()
    wait_until(lambda: not get(near, "status")["troubles"])
    assert [event["alarm"]["state"] for event in history_of(near)] == ["UNACKNOWLEDGED", "ACKNOWLEDGED"]


def test_a_cameras_frames_stay_out_of_jetstream_and_its_events_do_not(millwatch, server, tmp_path):
    frames = np.random.default_rng(1).integers(90, 110, (60, 480, 640), np.uint8)
    with Cluster(tmp_path, server, {"probe": {"kind": "images", "method": "classic"}}) as cluster:
        worker = cluster.make(0, 1).start()
        with millwatch.Feed("probe", worker.ingest) as feed:
            for frame in frames:
                feed.send_image(frame, None)
        assert server.state(0)["bytes"] < frames.nbytes / 10
        worker.kill()
        wipe(worker)
        with subprocess.Popen(
            [program(), "watch", "--from", worker.start().control, "--since", "0", "--json"], stdout=subprocess.PIPE
        ) as watch:
            numbers = (event["sequence"] for event in map(json.loads, watch.stdout) if "frame" in event)
            assert [next(numbers) for _ in frames] == [str(i + 1) for i in range(len(frames))]
            watch.terminate()


def test_a_single_daemons_store_is_taken_in_and_jetstream_does_not_grow_with_checkpoints(
    millwatch, server, start_daemon
):
    daemon = start_daemon({"streams": {"mill": {**STREAM, "journal_limit": "1KiB"}}})
    raise_fault(millwatch, daemon)
    before = history_of(daemon)
    daemon.settings["cluster"] = {"nats": server.urls, "replicas": 1}
    daemon.restart()
    rows = readings(rows=4500)[3630:]
    with millwatch.Feed("mill", daemon.ingest) as feed:
        for start in range(0, len(rows), 30):
            feed.send_rows(rows[start : start + 30])
            feed.drain()
    # The last checkpoint follows its acknowledgement, and until it is whole, JetStream keeps the one before too.
    daemon.command("baseline", "show")
    daemon.kill()
    size = sum(file.stat().st_size for file in (daemon.folder / "state/cluster-millwatch/mill").iterdir())
    assert server.state(0)["bytes"] < 1.2 * size
    wipe(daemon)
    assert history_of(daemon.start())[: len(before)] == before
    assert daemon.metric("millwatch_rows_processed_total") == 4500


def test_copies_from_tries_that_timed_out_change_nothing_and_are_deleted(millwatch, server, start_daemon, tmp_path):
    streams = {name: {**stream, "journal_limit": "4KiB"} for name, stream in streams_of(3).items()}
    single = start_daemon({"streams": streams})
    with Plant(millwatch, single.ingest, 3) as plant:
        plant.send(ROWS)

    with Relay(server, repeats=True) as relay, Cluster(tmp_path, relay, streams) as cluster:
        worker = cluster.make(0, 1).start()
        with Plant(millwatch, worker.ingest, 3) as plant:
            while plant.sent < ROWS:
                plant.send()
                plant.drain()
                if plant.sent % 120 == 0:
                    worker.kill()
                    wipe(worker)
                    worker.start()
        assert relay.writes > 50 and relay.with_id < relay.writes / 10
        worker.stop()
        wipe(worker)
        worker.settings["cluster"]["nats"] = server.urls
        assert history_of(worker.start()) == history_of(single) != []
        assert worker.metric("millwatch_rows_processed_total") == 3 * ROWS
        worker.stop()
    size = sum(file.stat().st_size for file in (worker.folder / "state/cluster-millwatch").glob("*/*"))
    assert server.state(0)["bytes"] < 1.2 * size


def test_a_server_that_is_slow_to_answer_gets_no_copy_with_each_try(millwatch, server, tmp_path):
    with Relay(server) as relay, Cluster(tmp_path, relay, streams_of(1)) as cluster:
        worker = cluster.make(0, 1).start()
        with Plant(millwatch, worker.ingest, 1) as plant:
            plant.send(1)
            plant.drain()
            relay.unanswered = 3
            writes, stored = relay.writes, server.state(0)["messages"]
            plant.send(1)
            plant.drain()
        assert relay.unanswered == 0
        # Of the four tries, the first and the second are stored.
        assert server.state(0)["messages"] - stored <= relay.writes - writes - 2


def test_no_move_between_a_single_daemon_and_a_cluster_loses_the_newer_store(millwatch, server, start_daemon):
    daemon = start_daemon({"streams": {"mill": STREAM}})
    cluster, state = {"nats": server.urls, "replicas": 1}, daemon.folder / "state"
    daemon.settings["cluster"] = cluster
    raise_fault(millwatch, daemon.restart())
    daemon.stop()
    server.kill(0)
    shutil.rmtree(server.folder / "nats-0")
    server.start(0)
    assert len(history_of(daemon.start())) == 1 and "JetStream has nothing of it" in daemon.log

    daemon.stop()
    shutil.copytree(state / "cluster-millwatch/mill", state / "streams/mill")
    daemon.start().stop()
    assert "is not used, as JetStream has all of it" in daemon.log

    del daemon.settings["cluster"]
    with pytest.raises(AssertionError, match="ended with 1"):
        daemon.start()
    assert "mill would lose its model" in daemon.log
    (state / "cluster-millwatch/mill").rename(state / "streams/mill")
    daemon.start().command("alarms", "ack", "mill/fault/FT-201")
    daemon.settings["cluster"] = cluster
    with pytest.raises(AssertionError, match="ended with 1"):
        daemon.restart()
    assert "has data that JetStream's mill lacks" in daemon.log and (state / "streams/mill").exists()


@pytest.mark.parametrize("subject", ["log.claim", "chunk"])
def test_a_lost_message_stops_the_start_and_spares_the_working_copy(millwatch, server, tmp_path, subject):
    with Cluster(tmp_path, server, {"mill": STREAM}) as cluster:
        worker = cluster.make(0, 1).start()
        raise_fault(millwatch, worker)
        worker.stop()
        shard = server.state(0)["account_details"][0]["stream_detail"][0]["name"]
        last = {"last_by_subj": f"{shard.replace('-', '.store.')}.mill.{subject}"}
        sequence = server.ask(f"STREAM.MSG.GET.{shard}", last)["message"]["seq"]
        assert server.ask(f"STREAM.MSG.DELETE.{shard}", {"seq": sequence})["success"]
        # One that is missing at the end may be on its way, so something must follow it.
        assert server.ask(f"{shard.replace('-', '.store.')}.mill.chunk", {}, "")["seq"]
        with pytest.raises(AssertionError, match="ended with 1"):
            worker.start()
        assert "what JetStream has of mill" in worker.log

        state = worker.folder / "state"
        worker.settings["cluster"]["name"] = "second"
        with pytest.raises(AssertionError, match="ended with 1"):
            worker.start()
        assert "mill would lose its model" in worker.log
        (state / "cluster-millwatch/mill").rename(state / "streams/mill")
        assert [event["alarm"]["kind"] for event in history_of(worker.start())] == ["FAULT"]


def test_a_running_worker_writes_again_what_a_power_cut_took_from_jetstream(millwatch, server, tmp_path):
    with Cluster(tmp_path, server, streams_of(12)) as cluster:
        worker = cluster.make(0, 1).start()
        cut_power = server.save()
        with Plant(millwatch, worker.ingest, 12) as plant:
            plant.send(400)
            plant.drain()
            cut_power()
            for _ in range(2):
                plant.send()
                plant.drain()
        before = history_of(worker)
        assert worker.log.count("writing all of it again") == 12 <= len(before)
        worker.kill()
        wipe(worker)
        assert history_of(worker.start()) == before
        assert worker.metric("millwatch_rows_processed_total") == 12 * plant.sent


@pytest.mark.parametrize("running", [False, True])
def test_a_start_goes_on_from_the_working_copy_if_jetstream_has_lost_more(millwatch, server, tmp_path, running):
    with Cluster(tmp_path, server, {"mill": STREAM}) as cluster:
        worker = cluster.make(0, 1).start()
        cut_power = server.save()
        raise_fault(millwatch, worker)
        if running:
            cut_power(whole=True)
            with contextlib.suppress(ConnectionError):
                call(worker, "commands", order("ACK"))
            assert worker.process.wait(PATIENCE) == 1 and "Start the worker again" in worker.log
        worker.kill() if running else worker.stop()
        if not running:
            cut_power()
        worker.start().kill()
        assert "going on from" in worker.log
        wipe(worker)
        assert history_of(worker.start())[0]["alarm"]["kind"] == "FAULT"


def test_a_commit_that_never_counted_does_not_come_back_from_a_working_copy(millwatch, server, tmp_path):
    with Cluster(tmp_path, server, {"mill": STREAM}) as cluster:
        first, second = cluster.make(0, 1).start(), cluster.make(0, 1)
        commits = first.folder / "state/cluster-millwatch/mill/state.db-wal"
        with pytest.raises(millwatch.NoAnswer), millwatch.Feed("mill", first.ingest, patience=3) as feed:
            feed.send_rows(readings()[:1])
            feed.drain()
            server.kill(0)
            size = commits.stat().st_size
            first.pause()  # so that one commit has more inputs than the second worker will get
            for start in range(1, 200, 10):
                feed.send_rows(readings()[start : start + 10])
            first.resume()
            wait_until(lambda: commits.stat().st_size != size, "the commit to the working copy")
            first.kill()
        server.start(0)
        with millwatch.Feed("mill", second.start().ingest) as feed:
            feed.send_rows(readings()[1:7])
            feed.flush()
        second.kill()
        assert first.start().metric("millwatch_rows_processed_total") == 7


def test_without_jetstream_nothing_is_acknowledged_and_an_alarm_says_so(millwatch, server, pair):
    owner = pair.workers[1]
    with millwatch.Feed("mill", owner.ingest) as feed:
        server.kill(0)
        feed.send_rows(readings())
        wait_until(lambda: owner.metric("millwatch_alarms_active", kind="STORAGE_FAILED"), "the alarm")
        assert owner.metric("millwatch_messages_processed_total") == 0 and "FAULT raised" not in owner.log
        server.start(0)
    wait_until(lambda: owner.metric("millwatch_stream_up"), "the end of the alarm")
    steps = [(event["alarm"]["kind"], event["alarm"]["transition"]) for event in history_of(owner)]
    assert steps == [("FAULT", "RAISED"), ("STORAGE_FAILED", "RAISED"), ("STORAGE_FAILED", "CLEARED")]
    assert owner.metric("millwatch_rows_received_total") == len(readings())


def test_nats_takes_tls_and_a_password(tmp_path):
    certificate, key = make_certificate(tmp_path, host="DNS:localhost")
    extra = (
        f"tls {{cert_file: '{certificate}', key_file: '{key}'}}\nauthorization {{user: mill, password: 'two words'}}"
    )
    (tmp_path / "right").write_text("two words\n")
    (tmp_path / "wrong").write_text("guess\n")
    with Servers(tmp_path, 1, extra) as server:
        login = {
            "nats": f"tls://localhost:{server.ports[0]}",
            "user": "mill",
            "password_file": "../right",
            "ca_file": str(certificate),
        }
        with Cluster(tmp_path, server, PINNED, **login) as cluster:
            cluster.make(1, 2).start().stop()
            for change, words in [
                ({"password_file": "../wrong"}, "uthoriz"),
                ({"ca_file": str(make_certificate(tmp_path, "other")[0])}, "SSL"),
            ]:
                worker = cluster.make(1, 2)
                worker.settings["cluster"].update(change)
                with pytest.raises(AssertionError, match="ended with 1"):
                    worker.start()
                assert "cannot join NATS" in worker.log and words in worker.log


def test_the_statefulset_fits_its_settings_and_they_are_valid(tmp_path):
    parts = {
        (part["kind"], part["metadata"]["name"]): part
        for part in yaml.safe_load_all((CHECKOUT / "deploy/kubernetes/millwatch.yaml").read_text())
    }
    settings = yaml.safe_load(parts["ConfigMap", "millwatch"]["data"]["millwatch.yaml"])
    workers = parts["StatefulSet", "millwatch"]["spec"]
    assert settings["cluster"]["workers"] == workers["replicas"]
    assert f"millwatch-{{worker}}.{workers['serviceName']}" in settings["cluster"]["advertise"]
    assert parts["Service", workers["serviceName"]]["spec"]["clusterIP"] == "None"
    ports = {port["name"]: str(port["containerPort"]) for port in workers["template"]["spec"]["containers"][0]["ports"]}
    assert ports == {name: address.rsplit(":", 1)[1] for name, address in settings["listen"].items()}

    for name in ("daemon", "feed", "operator"):
        run(program(), "keygen", tmp_path / name)
    for name in ("watch.token", "shift.token", "telegraf.token", "nats.password"):
        (tmp_path / name).write_text(f"{name}-0123456789abcdef")
    for name in ("tls", "nats-ca"):
        make_certificate(tmp_path, name)[0].rename(tmp_path / f"{name}.crt")
    (tmp_path / "plant.yaml").write_text(yaml.safe_dump(settings).replace("/run/millwatch/", ""))
    assert "is valid" in run(program(), "check", tmp_path / "plant.yaml")
