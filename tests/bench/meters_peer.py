#!/usr/bin/env python3
"""Times NumPy, on one thread, on the work of `cpu/meters/*`. Run it with OPENBLAS_NUM_THREADS=1."""

import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

METERS, HOURS = 1000, 8760
Array = NDArray[np.float64]


def histogram(loads: Array, _: Array) -> None:
    for row in loads:
        watt_hours = np.rint(1000 * row).astype(np.int64)
        low, high = watt_hours.min(), watt_hours.max()
        np.bincount(np.minimum(9, 10 * (watt_hours - low) // (high - low)), minlength=10)
        row.sum()


def fit_hours(loads: Array, shared: list[Array]) -> None:
    for part in np.split(loads, METERS // 20):  # small enough for the cache
        terms = [part[:, 24 - lag : HOURS - lag] for lag in (1, 2, 3)]
        terms += [np.broadcast_to(column[24:], terms[0].shape) for column in shared]
        rows = np.stack([*terms, part[:, 24:]], -1).reshape(len(part), -1, 24, len(terms) + 1).swapaxes(1, 2)
        sums = rows.swapaxes(2, 3) @ rows
        np.linalg.solve(sums[..., :-1, :-1], sums[..., :-1, -1:])


def parx(loads: Array, _: Array) -> None:
    fit_hours(loads, [])


def parx_temp(loads: Array, outdoor: Array) -> None:
    fit_hours(loads, [np.ones(HOURS), np.maximum(15 - outdoor, 0), np.maximum(outdoor - 20, 0)])


def thermal(loads: Array, outdoor: Array) -> None:
    bins = np.floor((outdoor + 10) / 1.125)
    kept = [b for b in range(40) if np.sum(bins == b) >= 20]
    x = -10 + 1.125 * (np.array(kept) + 0.5)
    curves = np.stack([np.quantile(loads[:, bins == b], [0.1, 0.9], axis=1).ravel() for b in kept])
    np.polyfit(x, curves, 3)
    errors = []
    for i in range(3, len(x) - 6):
        for j in range(i + 3, len(x) - 3):
            legs = [np.ones_like(x), np.minimum(x - x[i], 0), np.clip(x, x[i], x[j]), np.maximum(x - x[j], 0)]
            errors.append(-np.sum((np.linalg.qr(np.stack(legs, 1))[0].T @ curves) ** 2, axis=0))
    np.argmin(errors, axis=0)


def top10(loads: Array, _: Array) -> None:
    unit = loads / np.sqrt(np.einsum("ij,ij->i", loads, loads))[:, None]
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -2)
    np.argpartition(-cosines, 10, axis=1)


def main() -> None:
    random = np.random.default_rng(1)
    hours = np.arange(HOURS)
    outdoor = 12 - 14 * np.cos(2 * np.pi * hours / HOURS) + random.normal(0, 5, HOURS)
    loads = np.round((30 + 20 * (hours % 24 > 8)) * random.normal(1, 0.1, (METERS, HOURS)), 1)
    works: list[Callable[[Array, Array], None]] = [histogram, parx, parx_temp, thermal, top10]
    for work in works:
        best = min(timeit.repeat(lambda work=work: work(loads, outdoor), number=1, repeat=5))
        print(f"{work.__name__}: {1e3 * best:.1f} ms")


if __name__ == "__main__":
    main()
