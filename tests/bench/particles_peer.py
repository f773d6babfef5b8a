#!/usr/bin/env python3
"""Times the classic method in plain OpenCV and NumPy, on one thread. Usage: particles_peer.py FRAME.png"""

import os
import statistics
import sys
import timeit

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np


def shifts(image):
    padded = np.pad(image, 1, mode="edge")
    height, width = image.shape
    return [padded[y : y + height, x : x + width] for y in range(3) for x in range(3)]


def features(grey):
    box = np.ones((3, 3), np.uint8)
    values = grey.astype(np.float32)
    sums, squares = (
        cv2.boxFilter(v, -1, (3, 3), normalize=False, borderType=cv2.BORDER_REPLICATE) for v in (values, values**2)
    )
    window = shifts(grey)
    bits = np.log2(9 / np.arange(10).clip(1)).astype(np.float32) / 9
    entropy = sum(bits[sum((a == b).view(np.uint8) for b in window)] for a in window)
    return [cv2.morphologyEx(values, cv2.MORPH_GRADIENT, box), np.sqrt((9 * squares - sums**2) / 72), entropy]


def areas(grey):
    z = np.stack([shift for feature in features(grey) for shift in shifts(feature)]).reshape(27, -1)
    z -= z.mean(axis=1, keepdims=True)
    covariance = z @ z.T / (z.shape[1] - 1)
    spread = np.sqrt(covariance.diagonal())
    axis = np.linalg.eigh(covariance / np.outer(spread, spread))[1][:, -1]
    edges = ((np.sign(axis.sum()) * axis / spread) @ z > 6.969).reshape(grey.shape)
    outside = np.pad(edges, 1).astype(np.uint8)
    cv2.floodFill(outside, None, (0, 0), 2)
    left, top, width, height, area = cv2.connectedComponentsWithStats((outside[1:-1, 1:-1] != 2).view(np.uint8))[2].T
    inner = (left > 0) & (top > 0) & (left + width < grey.shape[1]) & (top + height < grey.shape[0])
    return area[inner & (area >= 200)]


cv2.setNumThreads(1)
frame = cv2.imread(sys.argv[1], cv2.IMREAD_GRAYSCALE)
seconds = statistics.median(timeit.repeat(lambda: areas(frame), number=1, repeat=21))
print(f"{len(areas(frame))} particles of {areas(frame).sum()} pixels in {1000 * seconds:.1f} ms")
