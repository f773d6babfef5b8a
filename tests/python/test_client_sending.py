"""Data of each kind arrives as it was meant."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

START = datetime(2025, 3, 3, tzinfo=UTC)
HOUR = timedelta(hours=1)
SMALL = "max_message: 64KiB\n"
CAMPUS = "streams: {campus: {kind: meters, interval: 1h}}"


def times(count, step=timedelta(minutes=1)):
    return pd.date_range(START, periods=count, freq=step)


def results(millwatch, daemon, body):
    with millwatch.Console(daemon.control).events(["result"], since="0") as events:
        return [event for event in events.catch_up() if event.HasField(body)]


def hours_of(millwatch, daemon, meter):
    """A stream of meters gives its values back, which shows how they were read."""
    import zmq
    from millwatch.v1 import control_pb2, meters_pb2

    request = control_pb2.ControlRequest(meters=meters_pb2.MeterRequest(stream="campus", meter=meter, hours=True))
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.rcvtimeo, socket.linger = 60_000, 0
        socket.connect(daemon.control)
        socket.send(request.SerializeToString())
        found = control_pb2.ControlReply.FromString(socket.recv()).meters.meters[0]
    return found.first_hour.ToDatetime(UTC), [None if np.isnan(kwh) else kwh for kwh in found.hours_kwh]


def test_every_type_of_column_keeps_its_values(millwatch, start_daemon):
    daemon = start_daemon(CAMPUS)
    columns = {
        "float32": (np.array([1.5, np.nan, 3], "f4"), [1.5, None, 3]),
        "int": ([1, 2, 3], [1, 2, 3]),
        "bool": ([True, False, True], [1, 0, 1]),
        "Int64": (pd.array([1, None, 3], "Int64"), [1, None, 3]),
        "Float64": (pd.array([1.5, None, 3], "Float64"), [1.5, None, 3]),
        "boolean": (pd.array([True, None, True], "boolean"), [1, None, 1]),
        "object": (np.array([Decimal("1.5"), None, 3], object), [1.5, None, 3]),
        "category": (pd.Categorical([70, None, 50]), [70, None, 50]),
    }
    frame = pd.DataFrame({name: given for name, (given, _) in columns.items()}, index=times(3, HOUR))
    with millwatch.Feed("campus", daemon.ingest) as feed:
        feed.send_rows(frame)
    for name, (_, expected) in columns.items():
        assert hours_of(millwatch, daemon, name) == (START, expected), name


def test_every_layout_and_form_of_table_keeps_its_values(millwatch, start_daemon):
    daemon = start_daemon(CAMPUS)
    table, when = np.array([[1.0, 10], [2, 20], [3, 30]]), times(3, HOUR)
    arrays = {
        "big-endian": table.astype(">f4"),
        "fortran": np.asfortranarray(table),
        "strided": np.repeat(table, 2, axis=1)[:, ::2],
        "nested": table.tolist(),
    }
    with millwatch.Feed("campus", daemon.ingest) as feed:
        for name, array in arrays.items():
            feed.send_rows(array, when, [f"beside {name}", name])
        feed.send_rows(pd.Series(table[:, 1], when, name="series")[::-1])
        feed.send_rows(pd.DataFrame({"at": when, "column": table[:, 1]}), times="at")
        for time, value in zip(when, table[:, 1], strict=True):
            feed.send_rows({"dict": value}, time)
            feed.send_rows(pd.Series({"row": value}), time)
        feed.send_rows(np.ma.masked_equal([10, -999, 30], -999), when, ["masked"])
        feed.send_rows(np.empty((0, 1)), [], ["nothing"])
        feed.send_samples([], [], [])
    for name in [*arrays, "series", "column", "dict", "row"]:
        assert hours_of(millwatch, daemon, name) == (START, [10, 20, 30]), name
    assert hours_of(millwatch, daemon, "masked") == (START, [10, None, 30])


def test_every_form_of_time_means_the_same_instant(millwatch, start_daemon):
    daemon = start_daemon(CAMPUS)
    # Berlin's clocks go from 02:00 to 03:00 between these two.
    wall = np.array(["2025-03-30T01:00", "2025-03-30T03:00"], "M8[m]")
    first = datetime(2025, 3, 30, tzinfo=UTC)
    aware = pd.date_range(first, periods=2, freq=HOUR).tz_convert("Asia/Tokyo")
    forms = {unit: wall.astype(f"M8[{unit}]") for unit in ("h", "s", "ms", "us", "ns")}
    forms |= {"big-endian": wall.astype(">M8[s]"), "datetimes": wall.tolist(), "index": pd.DatetimeIndex(wall)}
    forms |= {"aware": aware, "series": pd.Series(aware), "stamps": iter(aware), "objects": aware.to_pydatetime()}
    with millwatch.Feed("campus", daemon.ingest, zone="Europe/Berlin") as feed:
        for name, form in forms.items():
            feed.send_rows([1, 2], form, [name])
    for name in forms:
        assert hours_of(millwatch, daemon, name) == (first, [1, 2]), name


def test_metering_units_and_quality_are_heeded(millwatch, start_daemon):
    daemon = start_daemon(CAMPUS)
    half = timedelta(minutes=30)
    ends = millwatch.Metering(stamps="end", interval=half)
    long = pd.DataFrame({"at": times(3, HOUR), "meter": "long", "Wh": [1e3, 2e3, 3e3], "q": ["good", "Bad", "good"]})
    with millwatch.Feed("campus", daemon.ingest) as feed:
        feed.send_rows({"power": [4, 8]}, times(2, half) + half, units={"power": "kW"}, metering=ends)
        feed.send_rows({"total": [100, 105, 112]}, times(3, HOUR), metering=millwatch.Metering(measure="register"))
        feed.send_samples(long["Wh"], long["at"], long["meter"], quality=long["q"], units="Wh")
        uneven = millwatch.Metering(interval=[half, half, HOUR])
        feed.send_samples([1, 2, 4], [START + 3 * half, START + HOUR, START], ["uneven"] * 3, metering=uneven)
    assert hours_of(millwatch, daemon, "power") == (START, [6])
    assert hours_of(millwatch, daemon, "total") == (START, [5, 7])
    assert hours_of(millwatch, daemon, "long") == (START, [1, None, 3])
    assert hours_of(millwatch, daemon, "uneven") == (START, [4, 3])


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize(("rows", "width"), [(4000, 5), (8, 1500)])
def test_large_tables_are_cut_so_that_no_value_is_late(millwatch, start_daemon, rows, width, long):
    daemon = start_daemon(SMALL + "streams: {mill: {kind: sensors}}")
    tags = [f"a tag with a name as long as those of a historian {i}" for i in range(width)]
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(rows, width)), times(rows), tags)[::-1]
    with millwatch.Feed("mill", daemon.ingest) as feed:
        if long:
            melted = frame.melt(ignore_index=False)
            feed.send_samples(melted["value"], melted.index, melted["variable"])
        else:
            feed.send_rows(frame)
        feed.flush()
        assert feed.dropped_rows == {}
    assert daemon.metric("millwatch_messages_processed_total") > 2
    processed = daemon.metric("millwatch_rows_processed_total")
    assert processed == rows * width if long else processed >= rows and processed % rows == 0


def test_a_fleet_wider_than_a_message_is_cut_by_meters(millwatch, start_daemon):
    daemon = start_daemon(SMALL + CAMPUS)
    values = np.arange(3.0 * 4000).reshape(3, 4000)
    with millwatch.Feed("campus", daemon.ingest) as feed:
        feed.send_rows(values, times(3, HOUR), [f"meter {i}" for i in range(4000)], units={"meter 3998": "MWh"})
    assert hours_of(millwatch, daemon, "meter 3999") == (START, values[:, 3999].tolist())
    assert hours_of(millwatch, daemon, "meter 3998") == (START, (1000 * values[:, 3998]).tolist())


def test_images_of_every_layout_show_the_same_particle(millwatch, start_daemon):
    daemon = start_daemon(SMALL + "streams: {camera: {kind: images, particles: sizes, polarity: bright}}")
    y, x = np.mgrid[:80, :120]
    grey = np.where(np.hypot(x - 85, y - 30) < 14, 200, 40).astype("u1")
    forms = {
        "fortran": np.asfortranarray(grey),
        "big-endian": (grey.astype("u2") << 8).astype(">u2"),
        "colour": np.broadcast_to(grey[..., None], (80, 120, 3)),
    }
    when = times(12, timedelta(seconds=1))
    with millwatch.Feed("camera", daemon.ingest) as feed:
        for (name, image), time in zip(forms.items(), when, strict=False):
            feed.send_image(image, time, name=name)
        feed.send_images([grey + i for i in range(9)], when[3:], names=list("abcdefghi"))
        feed.flush()
    frames = results(millwatch, daemon, "frame")
    assert [event.frame.name for event in frames] == [*forms, *"abcdefghi"]
    assert [event.time.ToDatetime(UTC) for event in frames] == list(when)
    for event in frames:
        assert [(round(p.x), round(p.y)) for p in event.frame.particles] == [(85, 30)], event.frame.name


def burst(samples, at):
    after = np.arange(samples) - at
    return np.where(after >= 0, 8000 * np.cos(0.6 * after) * np.exp(-np.abs(after) / 60), 0)


def test_a_long_block_is_cut_without_a_gap(millwatch, start_daemon):
    daemon = start_daemon(SMALL + "streams: {vessel: {kind: acoustic, threshold: 500, list_hits: true}}")
    quiet = np.zeros(100_000)
    block = np.stack([quiet, burst(100_000, 70_000), quiet]).astype(">i2")
    instrument = millwatch.Instrument(sample_rate=3e6, channels=np.array([1, 7, 9]))
    with millwatch.Feed("vessel", daemon.ingest) as feed:
        feed.send_block(block, START, instrument)
        feed.send_block(pd.DataFrame(block.T.astype("i8")), None, instrument, last=True)
        feed.flush()
    hits = [(event.hit.channel, event.hit.first_sample) for event in results(millwatch, daemon, "hit")]
    assert hits == [(7, 70_000), (7, 170_000)]


def test_records_keep_their_names_times_and_volts(millwatch, start_daemon):
    daemon = start_daemon(SMALL + "streams: {vessel: {kind: acoustic, records: on, threshold: 40dB, list_hits: true}}")
    records = np.stack([[np.zeros(2048), burst(2048, 500 + i) / 8e5] for i in range(10)])
    when = times(10, timedelta(seconds=1))
    with millwatch.Feed("vessel", daemon.ingest) as feed:
        feed.send_records(records, when, millwatch.Instrument(1e6), names=map(str, range(10)))
        feed.send_sign_of_life(when[-1] + timedelta(seconds=5))
        feed.flush()
    events = results(millwatch, daemon, "hit")
    assert [(e.hit.name, e.hit.channel, e.hit.first_sample) for e in events] == [
        (str(i), 2, 500 + i) for i in range(10)
    ]
    assert [e.time.ToDatetime(UTC).replace(microsecond=0) for e in events] == list(when)
    assert [e.hit.amplitude_db for e in events] == pytest.approx([80] * 10, abs=0.1)
