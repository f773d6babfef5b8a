"""The installed package stands alone, and the manual's examples run."""

import os
import re
import subprocess
import sys
from importlib.metadata import Distribution

from rig import CHECKOUT, copy_client_source, pip_install, program, run, wait_until

FEEDING, FOLLOWING = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.DOTALL)


def with_path(site, **variables):
    return {**os.environ, "PYTHONPATH": str(site), **variables}


def test_five_lines_feed_a_stream(installed_client, start_daemon, tmp_path):
    daemon = start_daemon("streams: {separator: {kind: sensors}}")
    lines = [f"2025-03-03 10:{minute:02},{53 + minute / 10},181.4" for minute in range(60)]
    (tmp_path / "export.csv").write_text("\n".join(["time,FT-201,TT-105", *lines]))
    assert len([line for line in FEEDING.splitlines() if line]) == 5
    script, replaced = re.subn(r"tcp://[\d.:]+", daemon.ingest, FEEDING)
    assert replaced == 1
    run(sys.executable, "-c", script, cwd=tmp_path, env=with_path(installed_client))
    daemon.restart(kill=True)
    assert daemon.metric("millwatch_rows_received_total", stream="separator") == 60


def test_the_manuals_reader_prints_an_alarm_and_saves_its_cursor(installed_client, start_daemon, tmp_path):
    daemon = start_daemon("streams: {separator: {kind: sensors, silent_after: 10ms}}")
    env = with_path(installed_client, MILLWATCH_CONTROL=daemon.control)
    with subprocess.Popen([sys.executable, "-c", FOLLOWING], cwd=tmp_path, env=env, stdout=subprocess.PIPE) as reader:
        try:
            wait_until(lambda: (tmp_path / "cursor").exists() or reader.poll() is not None)
        finally:
            reader.kill()
        assert reader.stdout.read().startswith(b"STREAM_SILENT ")
    assert (tmp_path / "cursor").read_text().startswith("alarm/separator=1,")


def test_it_has_types_and_the_daemons_version(installed_client):
    package = installed_client / "millwatch"
    assert (package / "py.typed").exists()
    messages = {file.stem for file in package.glob("v1/*_pb2.py")}
    assert messages == {file.stem for file in package.glob("v1/*.pyi")}
    assert "ingest_pb2" in messages and not messages & {"stored_pb2", "views_pb2"}
    imports = "; ".join(f"import millwatch.v1.{name}" for name in messages)
    run(sys.executable, "-c", imports, env=with_path(installed_client))
    (installed,) = Distribution.discover(name="millwatch", path=[str(installed_client)])
    assert run(program(), "--version").split() == ["millwatch", installed.version]
    assert any(need.startswith("protobuf") for need in installed.requires)


def test_an_sdist_needs_no_checkout_no_protoc_and_no_pandas(start_daemon, tmp_path):
    source = copy_client_source(tmp_path / "checkout")
    build = f"import with_messages; with_messages.build_sdist({str(tmp_path)!r})"
    run(sys.executable, "-c", build, cwd=source, env=with_path(source / "backend"))
    (sdist,) = tmp_path.glob("*.tar.gz")
    pip_install(sdist, tmp_path / "site", env={**os.environ, "PATH": ""})

    daemon = start_daemon("streams: {mill: {kind: sensors}}")
    script = f"""
import sys
sys.modules["pandas"] = None
import millwatch, numpy
with millwatch.Feed("mill", "{daemon.ingest}", zone="Europe/Berlin") as feed:
    feed.send_rows({{"a": 1, "b": None}}, numpy.datetime64("2025-03-03T10:00"))
"""
    run(sys.executable, "-c", script, cwd=tmp_path, env=with_path(tmp_path / "site"))
    assert daemon.metric("millwatch_rows_received_total") == 1
