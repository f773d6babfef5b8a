"""Daemons on a release's files and stores."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cluster_rig import Servers
from rig import Daemon, wait_until

from compat.player import Player
from compat.release import Release

# A single daemon's state_dir, and what a cluster's one NATS server has.
STORES = ("state", "jetstream")


@contextlib.contextmanager
def running(release: Release, settings: dict[str, Any], folder: Path) -> Iterator[Player]:
    """On whatever store the folder has. The daemon is killed at the end, and NATS is stopped well."""
    release.unpack("files", folder)
    with contextlib.ExitStack() as stack:
        if "cluster" in settings:
            servers = stack.enter_context(Servers(folder, 1))
            stack.callback(_stop, servers)
            settings = {**settings, "cluster": {**settings["cluster"], "nats": servers.urls}}
        daemon = stack.enter_context(Daemon(settings, folder))
        wait_until(lambda: _is_ready(daemon), "the streams to recover")
        yield stack.enter_context(Player(daemon, release.messages()))


@contextlib.contextmanager
def opened(release: Release, store: str, settings: dict[str, Any], folder: Path) -> Iterator[Player]:
    release.unpack(store, folder)
    with running(release, settings, folder) as player:
        yield player


def _stop(servers: Servers) -> None:
    servers.processes[0].terminate()
    servers.processes[0].wait()


def _is_ready(daemon: Daemon) -> bool:
    assert daemon.process.poll() is None and "has stopped" not in daemon.log, daemon.log
    with contextlib.suppress(OSError):
        return bool(daemon.get("/readyz"))
    return False
