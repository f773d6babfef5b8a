#!/usr/bin/env python3
"""Runs scikit-learn's Birch on the rows of tests/support/plant_rows.cpp, on one thread, for its speed and spread.

The peer has no budget, so its threshold is searched until the result just fits. Only the last fit is timed.
"""

import argparse
import json
import subprocess
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import Birch  # type: ignore[import-untyped]
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

STATE_DRAWS, CENTRES, LOADINGS, FACTOR_DRAWS, NOISE = range(5)
FACTOR_SHARE = 0.9
BISECTIONS = 7


class Result(NamedTuple):
    nodes: int
    spread: float
    rows_per_second: float


def random_bits(purpose: int, count: int) -> NDArray[np.uint64]:
    """SplitMix64, as in plant_rows.cpp with seed 0."""
    z = np.uint64(purpose << 40) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def normals(purpose: int, rows: int, columns: int) -> NDArray[np.float64]:
    z = random_bits(purpose, rows * columns).reshape(rows, columns)
    tosses = np.bitwise_count(z >> 16) + (z & 0xFFFF) / 65536
    return np.asarray((tosses - 24.5) / np.sqrt(12 + 1 / 12), np.float64)


def plant_rows(rows: int, tags: int, in_turn: bool) -> NDArray[np.float32]:
    states = random_bits(STATE_DRAWS, rows) % 4
    centres = 3 * normals(CENTRES, 4, tags)[np.sort(states) if in_turn else states]
    factors = normals(FACTOR_DRAWS, rows, 8) @ normals(LOADINGS, 8, tags) * np.sqrt(FACTOR_SHARE / 8)
    return np.asarray(centres + factors + np.sqrt(1 - FACTOR_SHARE) * normals(NOISE, rows, tags), np.float32)


def fit(x: NDArray[np.float32], threshold: float) -> Result:
    start = time.perf_counter()
    model = Birch(threshold=threshold, n_clusters=None, compute_labels=False).fit(x)
    seconds = time.perf_counter() - start
    nodes = [node for leaf in model._get_leaves() for node in leaf.subclusters_]
    between = sum(node.n_samples_ * np.square(node.centroid_, dtype=float).sum() for node in nodes)
    within = np.square(x, dtype=float).sum() - between
    return Result(len(nodes), float(np.sqrt(within / x.size)), len(x) / seconds)


def run_peer(x: NDArray[np.float32], budget: int) -> Result:
    too_fine, fits = 0.2 * np.sqrt(x.shape[1]), np.sqrt(x.shape[1])
    with threadpool_limits(1):
        for _ in range(BISECTIONS):
            threshold = (too_fine + fits) / 2
            if fit(x, threshold).nodes <= budget:
                fits = threshold
            else:
                too_fine = threshold
        return fit(x, fits)


def run_millwatch(program: str, name: str) -> Result:
    command = [program, f"--benchmark_filter=^{name}/", "--benchmark_format=json"]
    run = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["benchmarks"][0]
    return Result(int(run["nodes"]), run["spread"], run["items_per_second"])


def show(name: str, result: Result) -> None:
    print(f"{name:<13}{result.nodes:>6} nodes, spread {result.spread:.4f}, {result.rows_per_second:>8.0f} rows/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tags", "rows", "budget"):
        parser.add_argument(name, type=int)
    parser.add_argument("--in-turn", action="store_true", help="sort the rows by state")
    parser.add_argument("--bench", help="the path of millwatch-bench, to run the same case beside the peer")
    args = parser.parse_args()

    peer = run_peer(plant_rows(args.rows, args.tags, args.in_turn), args.budget)
    show("scikit-learn", peer)
    if args.bench:
        family = "birch_peer_in_turn" if args.in_turn else "birch_peer"
        ours = run_millwatch(args.bench, f"cpu/{family}/{args.tags}/{args.rows}/{args.budget}")
        show("millwatch", ours)
        print(f"speed x {ours.rows_per_second / peer.rows_per_second:.1f}, spread x {ours.spread / peer.spread:.3f}")


if __name__ == "__main__":
    main()
