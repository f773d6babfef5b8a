#!/usr/bin/env python3
"""Times NumPy and SciPy, on one thread, on the work of `cpu/acoustic/events` and `events_aic`."""

import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

CHANNELS, SAMPLES = 8, 8192
Signal = NDArray[np.float32]


def examine(raw: NDArray[np.int16]) -> Signal:
    x = raw.astype(np.float32)
    x -= x[:, :256].mean(axis=1, keepdims=True)
    (np.abs(x) > 6 * x[:, :256].std(axis=1, keepdims=True)).argmax(axis=1)
    bins = fft.rfft(x)
    power = bins.real**2 + bins.imag**2
    power /= power.sum(axis=1, keepdims=True)
    bins[:, 1:-1] *= 2
    envelope = np.abs(fft.ifft(bins, n=SAMPLES))
    np.sum(envelope.reshape(CHANNELS, -1, 64).mean(axis=2).max(axis=1) > 2 * envelope.mean(axis=1))
    return x


def examine_with_aic(raw: NDArray[np.int16]) -> None:
    for trace in examine(raw):
        x = trace[: np.abs(trace).argmax() + 1].astype(np.float64)
        k = np.arange(10, len(x) - 9)
        rest = len(x) - k
        sums, squares = x.cumsum(), (x * x).cumsum()
        before = squares[k - 1] / k - (sums[k - 1] / k) ** 2
        after = (squares[-1] - squares[k - 1]) / rest - ((sums[-1] - sums[k - 1]) / rest) ** 2
        np.argmin(k * np.log(before) + (rest - 1) * np.log(after))


def milliseconds(work: Callable[[NDArray[np.int16]], object], raw: NDArray[np.int16]) -> float:
    times = []
    for _ in range(500):
        start = time.perf_counter()
        work(raw)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    age = np.maximum(np.arange(SAMPLES) - 1000, 0)
    burst = 2000 * np.sin(0.7 * age) * (np.exp(-age / 160) - np.exp(-age / 12))
    raw = (burst + np.random.default_rng(1).normal(0, 8, (CHANNELS, SAMPLES))).astype(np.int16)
    print(f"threshold picks: {milliseconds(examine, raw):.3f} ms an event")
    print(f"AIC picks: {milliseconds(examine_with_aic, raw):.3f} ms an event")


if __name__ == "__main__":
    main()
