"""Nothing is lost or doubled, and the caller hears of whatever the daemon does not take."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from rig import PATIENCE, wait_until

MILL = "streams: {mill: {kind: sensors, exclude: [spare]}}"


def rows(first, count, tags=("a", "b")):
    index = pd.to_datetime(60 * (29_000_000 + np.arange(first, first + count)), unit="s", utc=True)
    return pd.DataFrame(np.random.default_rng(first).normal(size=(count, len(tags))), index, list(tags))


def expect_rows(daemon, count):
    assert daemon.metric("millwatch_rows_received_total") == count
    assert daemon.metric("millwatch_rows_processed_total") == count


def test_a_feed_goes_through_crashes_and_restarts(millwatch, start_daemon):
    daemon = start_daemon(MILL)
    enough = threading.Event()

    def feed_rows():
        sent = 0
        with millwatch.Feed("mill", daemon.ingest, patience=PATIENCE) as feed:
            while not enough.is_set():
                feed.send_rows(rows(sent, 3))
                sent += 3
            feed.flush()
        return sent

    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed_rows)
        try:
            for kill in (True, False, True):
                goal = daemon.metric("millwatch_rows_received_total") + 60
                wait_until(lambda goal=goal: feeding.done() or daemon.metric("millwatch_rows_received_total") > goal)
                daemon.restart(kill)
        finally:
            enough.set()
        expect_rows(daemon, feeding.result())


def test_what_a_crash_swallows_is_sent_again_as_it_was_given(millwatch, start_daemon):
    daemon = start_daemon("streams: {camera: {kind: images}}")
    image = np.empty((20, 20), "u1")
    with millwatch.Feed("camera", daemon.ingest) as feed:
        daemon.pause()
        for grey in (50, 100, 150):
            image[:] = grey
            feed.send_image(image, None)
        assert feed.unacknowledged == 3
        daemon.restart(kill=True)
    events = millwatch.Console(daemon.control).events(["result"], since="0").catch_up()
    assert [event.frame.brightness for event in events] == [50, 100, 150]


def test_senders_share_a_small_queue(millwatch, start_daemon):
    daemon = start_daemon("streams: {campus: {kind: meters, interval: 1m, queue: 4KiB}}")

    def feed_rows(meter):
        with millwatch.Feed("campus", daemon.ingest, patience=PATIENCE) as feed:
            for first in range(0, 1500, 100):
                feed.send_rows(rows(first, 100, [meter]).abs())

    with ThreadPoolExecutor() as pool:
        list(pool.map(feed_rows, "abc"))
    expect_rows(daemon, 4500)


def test_a_feed_keeps_only_so_much_for_an_absent_daemon(millwatch, start_daemon):
    daemon = start_daemon("max_message: 64KiB\nstreams: {mill: {kind: sensors, queue: 128KiB}}")
    with millwatch.Feed("mill", daemon.ingest, patience=0.5) as feed:
        daemon.kill()
        with pytest.raises(millwatch.NoAnswer) as caught:
            feed.send_rows(rows(0, 50_000))
        assert "rows from 2025-02-19T21:20:00.000Z" in caught.value.__notes__[0]
        kept = feed.unacknowledged
        assert 1 < kept <= 4
        with pytest.raises(millwatch.Error, match="takes no more data"):
            feed.send_rows(rows(50_000, 1))
        daemon.start()

        def drained():
            try:
                return feed.drain() is None
            except millwatch.NoAnswer:
                return False

        wait_until(drained)
    assert daemon.metric("millwatch_messages_processed_total") == kept


def test_a_lost_state_dir_is_an_error(millwatch, start_daemon):
    daemon = start_daemon(MILL)
    with pytest.raises(millwatch.DataLost, match="state_dir"), millwatch.Feed("mill", daemon.ingest) as feed:
        feed.send_rows(rows(0, 5))
        feed.drain()
        daemon.kill()
        shutil.rmtree(daemon.folder / "state")
        daemon.start()
        feed.send_rows(rows(5, 5))


def test_a_refusal_names_its_data_and_costs_no_other(millwatch, start_daemon):
    daemon = start_daemon(MILL)
    with millwatch.Feed("mill", daemon.ingest) as feed:
        daemon.pause()
        feed.send_rows(rows(0, 5))
        feed.send_rows(rows(5, 2, ["spare"]))
        feed.send_rows(rows(5, 5))
        daemon.resume()
        with pytest.raises(
            millwatch.Refused, match=r"2 rows from 2025-02-19T21:25:00.000Z \(unknown_tag\): \w"
        ) as caught:
            feed.drain()
        assert caught.value.reason == "unknown_tag"
        daemon.restart(kill=True)
        feed.send_rows(rows(10, 5))
        feed.flush()
    expect_rows(daemon, 15)


def test_an_unknown_stream_is_refused_at_once(millwatch, start_daemon):
    with pytest.raises(millwatch.Refused, match="'mill'") as caught:
        millwatch.Feed("mil", start_daemon(MILL).ingest)
    assert caught.value.reason == "unknown_stream"


def test_dropped_rows_are_told(millwatch, start_daemon):
    daemon = start_daemon(MILL)
    with pytest.warns(millwatch.DroppedRowsWarning, match="dropped 7 of its rows.*raise lateness") as caught:
        with millwatch.Feed("mill", daemon.ingest) as feed:
            feed.send_rows(rows(100, 20))
            feed.send_rows(rows(0, 7))
    assert feed.dropped_rows == {"late": 7}
    assert caught.pop(millwatch.DroppedRowsWarning).filename == __file__


def test_a_fault_in_the_callers_code_loses_nothing_sent_before(millwatch, start_daemon):
    daemon = start_daemon(MILL)
    with pytest.raises(KeyError), millwatch.Feed("mill", daemon.ingest) as feed:
        daemon.kill()
        feed.send_rows(rows(0, 5))
        daemon.start()
        raise KeyError
    assert feed.unacknowledged == 0
    assert daemon.metric("millwatch_rows_received_total") == 5


def test_a_forgotten_feed_says_what_may_be_lost(millwatch, start_daemon, caplog):
    daemon = start_daemon(MILL)
    feed = millwatch.Feed("mill", daemon.ingest)
    daemon.kill()
    feed.send_rows(rows(0, 5))
    del feed
    assert "no acknowledgement of 5 rows" in caplog.text
