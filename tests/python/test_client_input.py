"""What could be misread is refused, and nothing of it is sent."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from rig import Daemon

NOW = datetime(2025, 3, 3, tzinfo=UTC)
TWO = pd.date_range(NOW, periods=2, freq="1min")
SETTINGS = """
max_message: 64KiB
streams:
  mill: {kind: sensors}
  campus: {kind: meters}
  camera: {kind: images}
  vessel: {kind: acoustic}
  hits: {kind: acoustic, records: true}
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(SETTINGS, tmp_path_factory.mktemp("daemon")) as running:
        yield running


@pytest.fixture
def refuses(millwatch, daemon):
    def check(stream, words, send, **options):
        with millwatch.Feed(stream, daemon.ingest, **options) as feed, pytest.raises(millwatch.InputError, match=words):
            send(feed)
        assert daemon.metric("millwatch_messages_received_total") == 0

    return check


@pytest.mark.parametrize(
    ("times", "zone", "words"),
    [
        (TWO.tz_localize(None), None, "no zone"),
        (TWO.values, None, "no zone"),
        ([datetime(2025, 1, 1), datetime(2025, 1, 2)], None, "no zone"),
        ([NOW, datetime(2025, 1, 2)], "UTC", "some have none"),
        (pd.DatetimeIndex([NOW, pd.NaT]), None, "position 1 is missing"),
        ([pd.NaT, NOW], None, "position 0 is missing"),
        (np.array(["2025-01-01", "NaT"], "M8[s]"), "UTC", "position 1 is missing"),
        (np.ma.array(TWO.values, mask=[0, 1]), "UTC", "masked"),
        (np.array(["2025-10-26T01:30", "2025-10-26T02:30"], "M8"), "Europe/Berlin", "02:30:00 twice or never"),
        (np.array(["2025-03-30T01:30", "2025-03-30T02:30"], "M8"), "Europe/Berlin", "02:30:00 twice or never"),
        (np.array(["2025-10-05T01:59", "2025-10-05T02:15"], "M8"), "Australia/Lord_Howe", "02:15:00 twice or never"),
        # In nanoseconds, this wraps round to 2025.
        (np.array(["2025-01-01", "2610-01-01"], "M8[D]"), "UTC", "out of range"),
        (np.array(["1899-01-01", "2025-01-01"], "M8[ns]"), "UTC", "out of range"),
        ([1740960000, 1740960060], "UTC", "is no time"),
        (["01/02/2025", "02/02/2025"], "UTC", "is no time"),
        ([date(2025, 1, 1), date(2025, 1, 2)], "UTC", "is no time"),
        (TWO[:1], None, "1 times for 2 rows"),
        (None, None, "give the times"),
    ],
)
def test_times(refuses, times, zone, words):
    refuses("mill", words, lambda feed: feed.send_rows([1.0, 2.0], times, ["a"]), zone=zone)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame({"a": [1, 2]}), "is no time"),
        (pd.DataFrame({"a": [1, 2], "b": ["1,5", "2"]}, TWO), "column 'b' holds '1,5'"),
        (pd.DataFrame({"a": [1.5, "Bad Input"]}, TWO), "'Bad Input'"),
        (pd.DataFrame({"a": pd.array(["1", "2"], "string")}, TWO), "no number"),
        (pd.DataFrame({"a": pd.Categorical(["on", "off"])}, TWO), "no number"),
        (pd.DataFrame({"a": TWO}, TWO), "column 'a' holds"),
        (pd.DataFrame({"a": TWO - TWO[0]}, TWO), "timedelta64"),
        (pd.DataFrame({"a": [1j, 2]}, TWO), "complex"),
        (pd.DataFrame({"a": [1, 2**53 + 1]}, TWO), "would round"),
        (pd.DataFrame([[1, 2]] * 2, TWO, ["a", "a"]), "2 columns are named 'a'"),
        (pd.DataFrame([[1, 2]] * 2, TWO), "must be strings"),
        (pd.DataFrame({("pump", "flow"): [1, 2]}, TWO), "must be strings"),
        (pd.DataFrame({"": [1, 2]}, TWO), "needs a name"),
        (pd.DataFrame(index=TWO), "a tag at least"),
        (pd.Series([1, 2], TWO), "must be strings"),
    ],
)
def test_frames(refuses, frame, words):
    refuses("mill", words, lambda feed: feed.send_rows(frame))


@pytest.mark.parametrize(
    ("words", "send"),
    [
        ("rows x tags", lambda feed: feed.send_rows(np.ones((3, 2)), TWO, ["a", "b", "c"])),
        ("list of strings", lambda feed: feed.send_rows(np.ones((2, 2)), TWO, "ab")),
        ("in order", lambda feed: feed.send_rows(np.ones((2, 2)), TWO, {"a", "b"})),
        ("as tags", lambda feed: feed.send_rows(np.ones((2, 2)), TWO)),
        ("no text", lambda feed: feed.send_rows({"\udcb0C": 1}, NOW)),
        ("one length", lambda feed: feed.send_rows({"a": [1, 2], "b": [1]}, TWO)),
        ("indexes", lambda feed: feed.send_rows({"a": pd.Series([1, 2]), "b": pd.Series([2, 1], [1, 0])}, TWO)),
        ("units names 'A'", lambda feed: feed.send_rows({"a": 1}, NOW, units={"A": "kW"})),
        ("qualities", lambda feed: feed.send_samples([1, 2], TWO, ["a", "a"], quality=[0, 192])),
        ("no quality", lambda feed: feed.send_samples([1, 2], TWO, ["a", "a"], quality=["good", "fine"])),
        ("1 tags, where 2", lambda feed: feed.send_samples([1, 2], TWO, ["a"])),
        ("stream of sensors", lambda feed: feed.send_image(np.ones((9, 9), "u1"), NOW)),
    ],
)
def test_tables(refuses, words, send):
    refuses("mill", words, send)


@pytest.mark.parametrize(
    ("stream", "fields", "words"),
    [
        ("campus", {"interval": 15}, "must be a timedelta"),
        ("campus", {"interval": np.timedelta64(1, "M")}, "fixed length"),
        ("campus", {"interval": np.timedelta64(-1, "h")}, "above 0"),
        ("campus", {"interval": np.array([1, 2, 3], "m8[h]")}, "3 intervals"),
        ("campus", {"measure": "kWh"}, "measure must be"),
        ("mill", {"stamps": "end"}, "this is for meters"),
    ],
)
def test_metering(millwatch, refuses, stream, fields, words):
    refuses(stream, words, lambda feed: feed.send_rows({"a": [1, 2]}, TWO, metering=millwatch.Metering(**fields)))


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (np.ones((20, 20), "i8"), "what white is"),
        (np.ones((20, 20), "f4"), "what white is"),
        (np.ones((20, 20), bool), "what white is"),
        (np.ones((3, 20, 20), "u1"), "height x width"),
        (np.ones((300, 300), "u1"), "max_message is 65536"),
    ],
)
def test_images(refuses, image, words):
    refuses("camera", words, lambda feed: feed.send_image(image, NOW))


def test_a_colour_image_is_not_taken_for_many_grey_ones(refuses):
    refuses("camera", "send_image takes one", lambda feed: feed.send_images(np.ones((20, 20, 3), "u1"), None))


@pytest.mark.parametrize(
    ("stream", "block", "rate", "words"),
    [
        ("vessel", np.ones((1000, 4), "i2"), 1e6, "channels x samples"),
        ("vessel", np.full((2, 100), 40_000), 1e6, "fit int16"),
        ("vessel", np.ones((2, 100), "u2"), 1e6, "signed counts"),
        ("vessel", np.full((2, 100), np.nan), 1e6, "NaN"),
        ("vessel", pd.DataFrame({"a": [1, 2], "b": [0.1, 0.2]}), 1e6, "all in volts"),
        ("vessel", np.ones((2, 100), "i2"), 2, "in Hz"),
        ("hits", np.ones((2, 100), "i2"), 1e6, "use send_records"),
    ],
)
def test_blocks(millwatch, refuses, stream, block, rate, words):
    refuses(stream, words, lambda feed: feed.send_block(block, NOW, millwatch.Instrument(rate)))


@pytest.mark.parametrize(("stream", "words"), [("vessel", "use send_block"), ("hits", "max_message")])
def test_records(millwatch, refuses, stream, words):
    records = np.ones((1, 4, 10_000), "i2")
    refuses(stream, words, lambda feed: feed.send_records(records, [NOW], millwatch.Instrument(1e6)))


def test_an_unknown_zone_or_endpoint(millwatch, daemon):
    with pytest.raises(millwatch.InputError, match="no name of a time zone"):
        millwatch.Feed("mill", daemon.ingest, zone="Berlin")
    with pytest.raises(millwatch.InputError, match="tcp://HOST:PORT"):
        millwatch.Feed("mill", daemon.ingest.removeprefix("tcp://"))
