"""Real NATS servers and workers on loopback, and the mishaps that a cluster must get over."""

import concurrent.futures
import contextlib
import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rig import HTTP, PATIENCE, Daemon, reserve_port, wait_until

NATS = shutil.which("nats-server") or "/usr/sbin/nats-server"


def at_once(work, items):
    items = list(items)
    with concurrent.futures.ThreadPoolExecutor(len(items) or 1) as pool:
        return list(pool.map(work, items))


class Servers:
    """`with` starts and ends them. `extra` goes into each one's settings."""

    def __init__(self, folder, count=3, extra=""):
        self.folder = Path(folder)
        self._holders = [reserve_port() for _ in range(3 * count)]
        ports = [holder.getsockname()[1] for holder in self._holders]
        self.ports, routes, self._monitors = ports[0::3], ports[1::3], ports[2::3]
        self.urls = [f"nats://127.0.0.1:{port}" for port in self.ports]
        self.processes = [None] * count
        for i in range(count):
            lines = [f"server_name: n{i}", f"listen: 127.0.0.1:{self.ports[i]}", f"http: 127.0.0.1:{self._monitors[i]}"]
            lines += [f"jetstream {{store_dir: '{self.folder}/nats-{i}'}}", extra]
            if count > 1:
                others = ", ".join(f"'nats://127.0.0.1:{port}'" for port in routes)
                lines += [f"cluster {{name: test, listen: 127.0.0.1:{routes[i]}, routes: [{others}]}}"]
            (self.folder / f"nats-{i}.conf").write_text("\n".join(lines) + "\n")

    def start(self, i):
        with (self.folder / f"nats-{i}.log").open("ab") as log:
            self.processes[i] = subprocess.Popen([NATS, "-c", self.folder / f"nats-{i}.conf"], stderr=log)

    def kill(self, i):
        if process := self.processes[i]:
            self.processes[i] = None
            process.kill()
            process.wait()

    def save(self):
        """Of a single server. Returns a power cut, which takes it back to now or, if `whole`, to nothing."""
        store, saved = self.folder / "nats-0", self.folder / "nats-saved"
        self.processes[0].terminate()  # so that it writes all
        self.processes[0].wait(PATIENCE)
        shutil.copytree(store, saved)
        self.__enter__()

        def cut_power(whole=False):
            self.kill(0)
            shutil.rmtree(store)
            if not whole:
                saved.rename(store)
            time.sleep(3)  # no machine starts faster
            self.__enter__()

        return cut_power

    def state(self, i):
        """Of its JetStream, or {} while it does not answer."""
        with (
            contextlib.suppress(OSError),
            HTTP.open(f"http://127.0.0.1:{self._monitors[i]}/jsz?streams=true", timeout=PATIENCE) as answer,
        ):
            return json.load(answer)
        return {}

    def ask(self, subject, request, prefix="$JS.API."):
        body = json.dumps(request)
        with socket.create_connection(("127.0.0.1", self.ports[0]), PATIENCE) as link, link.makefile() as lines:
            link.sendall(f"SUB reply 1\r\nPUB {prefix}{subject} reply {len(body)}\r\n{body}\r\n".encode())
            return json.loads(next(line for line in lines if line.startswith("{")))

    def leaders(self):
        """Of JetStream as a whole, and then of each of its streams."""
        state = self.state(next(i for i, process in enumerate(self.processes) if process))
        groups = [
            stream.get("cluster", {})
            for account in state.get("account_details", [])
            for stream in account.get("stream_detail", [])
        ]
        return [
            int(group["leader"][1:]) if group.get("leader") else None
            for group in [state.get("meta_cluster", {}), *groups]
        ]

    def __enter__(self):
        for i in range(len(self.processes)):
            self.start(i)
        wait_until(lambda: self.state(0) and (len(self.processes) == 1 or self.leaders()[0] is not None), "JetStream")
        return self

    def __exit__(self, kind, error, traceback):
        for i in range(len(self.processes)):
            self.kill(i)
        for holder in self._holders:
            holder.close()


class Cluster(contextlib.ExitStack):
    """Its workers end with it."""

    def __init__(self, folder, servers, streams, **settings):
        super().__init__()
        self._folder, self._streams, self._made = Path(folder), streams, 0
        self._settings = {"nats": servers.urls, "replicas": len(servers.urls), **settings}
        self.workers = []

    def make(self, index, count):
        """Not yet started."""
        self._made += 1
        settings = {"cluster": {**self._settings, "worker": index, "workers": count}, "streams": self._streams}
        return self.push(Daemon(settings, self._folder / f"worker-{self._made}"))

    def resize(self, count):
        """All start anew, with empty disks."""
        at_once(Daemon.stop, self.workers)
        self.workers += [self.make(index, count) for index in range(len(self.workers), count)]
        del self.workers[count:]
        for worker in self.workers:
            worker.settings["cluster"]["workers"] = count
            wipe(worker)
        at_once(Daemon.start, self.workers)


def wipe(worker):
    shutil.rmtree(worker.folder / "state", ignore_errors=True)


SMALL = {
    "kind": "sensors",
    "interval": "1m",
    "window": "20m",
    "hop": "10m",
    "baseline": "4h",
    "stages": ["faults"],
    "silent_after": "0s",
}
ROWS, STEP = 640, 40


def rows_of(number):
    """A tag steps for a while, at a time that depends on the stream."""
    random = np.random.default_rng(number)
    values = 50 + random.normal(size=(ROWS, 1)) + 0.1 * random.normal(size=(ROWS, 4))
    values[260 + number % 300 :][:30, number % 4] += 5
    return pd.DataFrame(values, pd.date_range("2025-03-01", periods=ROWS, freq="min", tz="UTC"), list("abcd"))


def history_of(daemon):
    return sorted(daemon.json_lines("alarms", "history"), key=lambda event: (event["stream"], int(event["sequence"])))


class Plant(contextlib.ExitStack):
    """A feed for each of so many streams."""

    def __init__(self, millwatch, ingest, count):
        super().__init__()
        self.sent = 0
        self._rows = [rows_of(number) for number in range(count)]
        self._feeds = [millwatch.Feed(name, ingest, patience=3 * PATIENCE) for name in streams_of(count)]
        for feed in self._feeds:
            self.push(feed)

    def send(self, count=STEP):
        """It does not wait for them to be acknowledged."""
        at_once(lambda i: self._feeds[i].send_rows(self._rows[i][self.sent :][:count]), range(len(self._feeds)))
        self.sent += count

    def drain(self):
        at_once(lambda feed: feed.drain(), self._feeds)


def streams_of(count):
    return {f"unit.{number:03}": dict(SMALL) for number in range(count)}


def go_through_mishaps(plant, cluster, servers):
    """Each comes while rows are on their way. Yields its name, and the seconds until each stream has taken new rows."""

    def wipe_a_worker():
        cluster.workers[1].kill()
        wipe(cluster.workers[1])
        cluster.workers[1].start()

    def kill_the_leader():
        leader = servers.leaders()[0]
        servers.kill(leader)
        return lambda: servers.start(leader)

    plant.send(280)
    plant.drain()
    for name, mishap in [
        ("A worker is killed and wiped", wipe_a_worker),
        ("Three workers become four", lambda: cluster.resize(4)),
        ("JetStream's leader is killed", kill_the_leader),
    ]:
        plant.send()
        start = time.monotonic()
        mend = mishap()
        plant.send()
        plant.drain()
        yield name, time.monotonic() - start
        if mend:
            mend()
