#!/usr/bin/env python3
"""Compares the CPU back end with scikit-learn's Birch: the same rows, one thread each.

TAGS, ROWS and BUDGET must name a birch_peer case of millwatch-bench. Needs NumPy and scikit-learn.
"""

import argparse
import bisect
import json
import os
import subprocess
import tempfile
import timeit

import numpy as np
from sklearn.cluster import Birch
from threadpoolctl import threadpool_limits


def our_result(options, rows_file):
    family = "birch_peer_in_turn" if options.in_turn else "birch_peer"
    case = f"^cpu/{family}/{options.tags}/{options.rows}/{options.budget}/"
    command = [options.bench, f"--benchmark_filter={case}", "--benchmark_format=json"]
    report = subprocess.check_output(command, env=os.environ | {"MILLWATCH_BENCH_ROWS": rows_file})
    (run,) = json.loads(report)["benchmarks"]
    return int(run["nodes"]), run["spread"], run["items_per_second"]


def peer_result(rows, budget):
    """scikit-learn takes a threshold and no budget, so it gets the lowest one that keeps it within ours."""

    def nodes_at(threshold):
        tree = Birch(threshold=threshold, n_clusters=None, compute_labels=False).fit(rows)
        return [node for leaf in tree._get_leaves() for node in leaf.subclusters_]

    thresholds = np.sqrt(rows.shape[1]) * np.linspace(0.2, 1, 129)[1:]
    chosen = thresholds[bisect.bisect(thresholds[:-1], False, key=lambda t: len(nodes_at(t)) <= budget)]
    seconds = timeit.timeit(lambda: nodes_at(chosen), number=1)
    nodes = nodes_at(chosen)
    counts, means = [node.n_samples_ for node in nodes], np.array([node.centroid_ for node in nodes], float)
    unexplained = np.mean(rows.astype(float) ** 2) - np.average(means**2, axis=0, weights=counts).mean()
    return len(counts), np.sqrt(unexplained), len(rows) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", help="the path of millwatch-bench")
    for name in ("tags", "rows", "budget"):
        parser.add_argument(name, type=int)
    parser.add_argument("--in-turn", action="store_true", help="with the rows sorted by state")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        ours = our_result(options, f"{folder}/rows")
        peer = peer_result(np.fromfile(f"{folder}/rows", np.float32).reshape(-1, options.tags), options.budget)
    for name, (nodes, spread, speed) in {"scikit-learn": peer, "millwatch": ours}.items():
        print(f"{name:<13}{nodes:>6} nodes, spread {spread:.4f}, {speed:>8.0f} rows/s")
    print(f"spread x {ours[1] / peer[1]:.3f}, speed x {ours[2] / peer[2]:.1f}")


if __name__ == "__main__":
    main()
