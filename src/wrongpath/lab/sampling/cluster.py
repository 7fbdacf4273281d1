"""Choosing intervals: a random projection, k-means for each k, and the k that the BIC picks.

The sizes and the threshold are SimPoint 3.2's defaults.

The k-means of SciPy and scikit-learn do not serve. They take distances through BLAS, whose rounding
depends on the host's CPU and threads. A loop's intervals are so alike that rounding decides which
is chosen, and a record must be the same on every host.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wrongpath.formats.simpoint import Choice, Vector

Places = NDArray[np.float64]
"""A row for each interval."""

_DIMENSIONS = 15
_STARTS = 5
_ITERATIONS = 100
_BIC_THRESHOLD = 0.9
# Of a longer run, only so many intervals place the centres.
_FITTED_INTERVALS = 4096
# Differences below this are rounding. It also keeps the BIC finite where all vectors are equal.
_LEAST_VARIANCE = 1e-14


def project(vectors: Sequence[Vector], seed: int) -> Places:
    """Each vector as shares of its interval, in a few random dimensions."""
    blocks = np.unique(np.concatenate([vector.blocks for vector in vectors]))
    matrix = np.random.default_rng(seed).uniform(-1, 1, (len(blocks), _DIMENSIONS))
    rows = [
        np.einsum(
            "b,bd->d", each.counts / each.counts.sum(), matrix[blocks.searchsorted(each.blocks)]
        )
        for each in vectors
    ]
    places: Places = np.array(rows) - np.mean(rows, axis=0)
    return places


def choose(places: Places, max_k: int, seed: int) -> list[Choice]:
    """From the fewest clusters whose score is within a tenth of the range from the best."""
    generator = np.random.default_rng(seed)
    fitted = generator.permutation(places)[:_FITTED_INTERVALS]
    scored = [
        max(
            (
                (_bic(fitted, centres := _k_means(fitted, k, generator)), centres)
                for _ in range(_STARTS)
            ),
            key=lambda pair: pair[0],
        )
        for k in range(1, min(max_k, len(fitted)) + 1)
    ]
    low, high = min(score for score, _ in scored), max(score for score, _ in scored)
    enough = high - (1 - _BIC_THRESHOLD) * (high - low)
    labels = nearest(places, next(centres for score, centres in scored if score >= enough))
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    central = sorted((_most_central(places, members), len(members)) for members in clusters)
    return [
        Choice(interval, cluster, size / len(places))
        for cluster, (interval, size) in enumerate(central)
    ]


def nearest(places: Places, centres: Places) -> NDArray[np.intp]:
    """For each place, the number of its centre."""
    # Not `@`, whose sums depend on the host's CPU.
    distances = np.square(centres).sum(axis=1) - 2 * np.einsum("nd,kd->nk", places, centres)
    labels: NDArray[np.intp] = distances.argmin(axis=1)
    return labels


def _k_means(places: Places, k: int, generator: np.random.Generator) -> Places:
    """Lloyd's steps from a k-means++ start. Fewer than k centres may remain."""
    starts = [places[generator.integers(len(places))]]
    gaps = np.square(places - starts[0]).sum(axis=1)
    while len(starts) < k and gaps.max() > _LEAST_VARIANCE:
        starts.append(places[generator.choice(len(places), p=gaps / gaps.sum())])
        gaps = np.minimum(gaps, np.square(places - starts[-1]).sum(axis=1))
    centres = np.array(starts)
    for _ in range(_ITERATIONS):
        labels = nearest(places, centres)
        sizes = np.bincount(labels)
        sums = np.column_stack([np.bincount(labels, column) for column in places.T])
        before, centres = centres, sums[sizes > 0] / sizes[sizes > 0, None]
        if np.array_equal(before, centres):
            break
    return centres


def _bic(places: Places, centres: Places) -> float:
    """Of spherical Gaussians with one variance: the log-likelihood, less the parameters' price."""
    count, dimensions = len(places), _DIMENSIONS
    labels = nearest(places, centres)
    variance = max(float(np.square(places - centres[labels]).mean()), _LEAST_VARIANCE)
    sizes = np.unique(labels, return_counts=True)[1]
    likelihood = float((sizes * np.log(sizes / count)).sum())
    likelihood -= count * dimensions / 2 * (math.log(2 * math.pi * variance) + 1)
    return likelihood - len(centres) * (dimensions + 1) / 2 * math.log(count)


def _most_central(places: Places, members: NDArray[np.intp]) -> int:
    """Of equals the middle one, since the first may still meet cold caches."""
    gaps = np.square(places[members] - places[members].mean(axis=0)).sum(axis=1)
    best = members[gaps <= gaps.min() + _LEAST_VARIANCE]
    return int(best[len(best) // 2])
