#!/usr/bin/python3
"""Times a cluster: how soon it works again after a mishap, and how its rate grows with its workers.

Usage: MILLWATCH_PROGRAM=build/millwatch tests/bench/cluster_bench.py [--installed] mishaps|scaling|fleet...
`scaling` and `fleet` want 16 cores: two for each worker, five for NATS and three for the senders. Fewer are shared.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from cluster_rig import Cluster, Plant, Servers, at_once, go_through_mishaps, streams_of  # noqa: E402
from rig import Daemon, copy_client_source, pip_install  # noqa: E402

CORES = (sorted(os.sched_getaffinity(0)) * 16)[:16]
START = pd.Timestamp("1950-01-02", tz="UTC")
STREAM = {"kind": "sensors", "interval": "1m", "silent_after": "0s"}
BASELINE = 15 * 1440
SENDERS = 3
# So that each stream has a checkpoint.
FLEET_SECONDS = 270


def time_mishaps(folder):
    with Servers(folder) as servers, Cluster(folder, servers, streams_of(300)) as cluster:
        cluster.resize(3)
        with Plant(importlib.import_module("millwatch"), cluster.workers[0].ingest, 300) as plant:
            for name, seconds in go_through_mishaps(plant, cluster, servers):
                print(f"{name}: {seconds:.1f} s", flush=True)


def pin(process, cores):
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


def cpu_seconds(processes):
    fields = (Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split() for process in processes)
    return sum(int(some[11]) + int(some[12]) for some in fields) / os.sysconf("SC_CLK_TCK")


def mebibytes(processes):
    return (
        sum(int(Path(f"/proc/{p.pid}/statm").read_text().split()[1]) for p in processes)
        * os.sysconf("SC_PAGE_SIZE")
        / 2**20
    )


def send(ingest, names, tags, rows, pause, learned, stop):
    """Sends a baseline, and then messages of so many rows to each stream in turn, with a pause between rounds."""
    os.sched_setaffinity(0, CORES[-SENDERS:])
    random = np.random.default_rng(1)
    values = (
        random.normal(size=(BASELINE, 4)) @ random.normal(size=(4, tags)) + random.normal(size=(BASELINE, tags))
    ).astype(np.float32)
    feeds = [importlib.import_module("millwatch").Feed(name, ingest) for name in names]
    columns = [f"T{i}" for i in range(tags)]

    def send_all(first, count):
        times = (START + pd.to_timedelta(np.arange(first, first + count), "min")).to_numpy("datetime64[ns]")
        for feed in feeds:
            feed.send_rows(values[first % BASELINE :][:count], pd.DatetimeIndex(times, tz="UTC"), columns)

    send_all(0, BASELINE)
    for feed in feeds:
        feed.drain()
    learned.wait()
    for first in range(BASELINE, 35_000_000, rows):
        due = time.monotonic() + pause
        send_all(first, rows)
        if stop.wait(max(due - time.monotonic(), 0)):
            break
    for feed in feeds:
        feed.close()


def measure(name, workers, servers, streams, tags, rows, pause, seconds):
    for i, worker in enumerate(workers):
        pin(worker.process, CORES[2 * i : 2 * i + 2])
    for server in servers:
        pin(server, CORES[8:-SENDERS])
    processes = [worker.process for worker in workers]
    learned, stop = multiprocessing.Barrier(SENDERS + 1), multiprocessing.Event()
    jobs = [(workers[0].ingest, list(streams)[i::SENDERS], tags, rows, pause, learned, stop) for i in range(SENDERS)]
    senders = [multiprocessing.Process(target=send, args=job) for job in jobs]
    for sender in senders:
        sender.start()
    learned.wait(600)
    time.sleep(3)

    def look():
        done = sum(at_once(lambda worker: worker.metric("millwatch_rows_processed_total"), workers))
        return np.array([time.monotonic(), done, cpu_seconds(processes), cpu_seconds(servers), cpu_seconds(senders)])

    before = look()
    time.sleep(seconds)
    span, *rest = look() - before
    rate, *cores = np.array(rest) / span
    print(
        f"{name:<14}{len(streams):>8}{tags:>6}{rate:>12.0f}{4e-6 * tags * rate:>8.1f}"
        + "".join(f"{some:>9.2f}" for some in cores)
        + f"{mebibytes(processes):>12.0f}{mebibytes(servers):>10.0f}",
        flush=True,
    )
    stop.set()
    for sender in senders:
        sender.join()


def time_load(folder, counts, each, tags, rows, pause, seconds):
    """With 0 workers, it is a single daemon with its own store."""
    print(
        f"{'':<14}{'streams':>8}{'tags':>6}{'rows/s':>12}{'MB/s':>8}  cores: workers, NATS, senders; MiB: workers, NATS"
    )
    for count in counts:
        streams = {
            f"s{i}": {**STREAM, "queue": "4MiB", "worker": i % max(count, 1)} for i in range(each * max(count, 1))
        }
        with tempfile.TemporaryDirectory(dir=folder) as own:
            if count == 0:
                with Daemon({"streams": streams}, own) as daemon:
                    measure("no cluster", [daemon], [], streams, tags, rows, pause, seconds)
                continue
            with Servers(own) as servers, Cluster(own, servers, streams) as cluster:
                cluster.resize(count)
                measure(f"{count} workers", cluster.workers, servers.processes, streams, tags, rows, pause, seconds)
                print(
                    f"{'':<14}JetStream has {servers.state(0)['bytes'] / len(streams) / 2**20:.1f} MiB for each stream"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["mishaps", "scaling", "fleet"])
    parser.add_argument("--seconds", type=float, default=15, help="of each measurement of scaling")
    parser.add_argument("--tags", type=int, default=32)
    parser.add_argument("--installed", action="store_true", help="use the millwatch package that Python has")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not options.installed:
            pip_install(copy_client_source(folder), folder / "site")
            sys.path.insert(0, str(folder / "site"))
        if "mishaps" in options.parts:
            time_mishaps(folder)
        if "scaling" in options.parts:
            time_load(folder, (0, 1, 4), 12, options.tags, 3600, 0, options.seconds)
        if "fleet" in options.parts:
            time_load(folder, (4,), 125, options.tags, 1, 1, FLEET_SECONDS)


if __name__ == "__main__":
    main()
