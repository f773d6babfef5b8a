"""Fixtures for all Python tests. The client exists only once a test runs, so take it as `millwatch`, not by import."""

import importlib
import sys

import pytest
from feed_rig import Broker, await_broker
from plant import STREAM
from rig import Daemon, copy_client_source, pip_install


@pytest.fixture(scope="session")
def installed_client(tmp_path_factory):
    """The folder into which pip has installed the client. It is on sys.path."""
    site = tmp_path_factory.mktemp("site")
    pip_install(copy_client_source(tmp_path_factory.mktemp("source")), site)
    sys.path.insert(0, str(site))
    yield site
    sys.path.remove(str(site))


@pytest.fixture(scope="session")
def millwatch(installed_client):
    """The installed package."""
    return importlib.import_module("millwatch")


@pytest.fixture(autouse=True)
def no_daemon_from_the_environment(monkeypatch):
    for name in ("MILLWATCH_CONTROL", "MILLWATCH_KEY", "MILLWATCH_SERVER_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def start_daemon(tmp_path):
    """Starts a Daemon from settings, in the test's folder. It ends with the test, whose failure shows its log."""
    daemons = []

    def start(settings):
        daemons.append(Daemon(settings, tmp_path / f"daemon-{len(daemons) + 1}"))
        return daemons[-1].start()

    yield start
    for daemon in daemons:
        daemon.close()
        print(f"The log of {daemon.folder.name}:\n{daemon.log}")


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path, {"mill": "two words"}) as broker:
        yield broker


@pytest.fixture
def listen(broker, start_daemon):
    """Starts a daemon whose stream has these MQTT settings, and waits for its connection."""

    def start(stream=STREAM, **mqtt):
        daemon = start_daemon({"streams": {"mill": {**stream, "mqtt": {"broker": broker.url, **mqtt}}}})
        await_broker(daemon)
        return daemon

    return start
