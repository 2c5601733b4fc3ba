"""Finding which of many clips are copies of one recording, without comparing every pair.

Each excerpt gets a few descriptors that a change of speed leaves alone. A forest of random
projections finds each clip's nearest descriptors, and only those pairs are lined up and judged.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cry_classifier.common.units import Array
from cry_classifier.corpus.fingerprints import BINS, BINS_PER_OCTAVE, Excerpt, Fingerprint, blur
from cry_classifier.corpus.likeness import ENVELOPE_BINS, MAX_LOG_SPEED, is_copy

ROUNDS, TREES, LEAF_SIZE = 3, 3, 384
PARTIALS = 4
SPAN = np.arange(-40, 140, 2)  # the bins that a descriptor reads, from its partial
# Frames from the centre, width and weight of the three spectra in a descriptor.
VIEWS = np.array([(0, 3.3, 1), (-6.7, 4, 0.7), (6.7, 4, 0.7)], np.float32)
MAX_SHIFT = MAX_LOG_SPEED / np.log(2) * BINS_PER_OCTAVE
MIN_SIMILARITY = 0.8


def link_copies(
    fingerprints: Sequence[Fingerprint],
    judge: Callable[[Excerpt, Excerpt, float], bool] = is_copy,
    rounds: int = ROUNDS,
) -> list[int]:
    """For each clip, the index of the first clip that a chain of copies joins it to."""
    from scipy.cluster.hierarchy import DisjointSet

    clips = range(len(fingerprints))
    linked = DisjointSet(clips)
    excerpts = [(clip, excerpt) for clip in clips for excerpt in fingerprints[clip]]
    described = [_descriptors(excerpt) for _, excerpt in excerpts]
    if not any(len(partials) for _, partials in described):
        return list(clips)
    vectors, partials = map(np.concatenate, zip(*described, strict=True))
    sources = np.repeat(np.arange(len(excerpts)), [len(own) for _, own in described])
    owners = np.array([clip for clip, _ in excerpts])[sources]
    del described

    rng, tried = np.random.default_rng(0), set[frozenset[int]]()
    for _ in range(rounds):
        # Looking past the copies found so far keeps them from hiding those that differ more.
        sets = np.array([linked[clip] for clip in clips], np.int32)[owners]
        pairs = _neighbours(vectors, partials, sets, rng)
        served = set()  # In a round, only each clip's best untried neighbour is judged.
        for row, clip in enumerate(owners[pairs[:, 0]].tolist()):
            if clip in served:
                continue
            ours, theirs = pairs[row]
            first, second = sources[ours], sources[theirs]
            pair = frozenset((first, second))
            if pair in tried or linked.connected(clip, owners[theirs]):
                continue
            served.add(clip)
            tried.add(pair)
            shift = float(partials[theirs] - partials[ours])
            if judge(excerpts[first][1], excerpts[second][1], shift):
                linked.merge(clip, owners[theirs])
    firsts: dict[int, int] = {}
    return [firsts.setdefault(linked[clip], clip) for clip in clips]


def _descriptors(excerpt: Excerpt) -> tuple[Array, Array]:
    """Unit vectors of the spectra around the strongest partials, and those partials' bins."""
    offsets, widths, weights = VIEWS.T[:, :, None]
    times = np.arange(len(excerpt.steps), dtype=np.float32) - excerpt.centre
    spectra = weights * np.exp(-0.5 * ((times - offsets) / widths) ** 2) @ excerpt.loudness()
    spectra = spectra @ blur(BINS, 1)
    below, at, above = spectra[0, :-2], spectra[0, 1:-1], spectra[0, 2:]
    peaks = np.flatnonzero((at > below) & (at >= above))
    peaks = peaks[np.argsort(-at[peaks])[:PARTIALS]]
    partials = 1 + peaks + 0.5 * (below - above)[peaks] / ((below - at) + (above - at))[peaks]
    spectra -= 0.8 * spectra @ blur(BINS, 1.5 * ENVELOPE_BINS)
    positions = partials[:, None] + SPAN
    vectors = np.hstack([np.interp(positions, np.arange(BINS), row, 0, 0) for row in spectra])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.astype(np.float32), partials.astype(np.float32)


def _neighbours(vectors: Array, partials: Array, sets: Array, rng: np.random.Generator) -> Array:
    """Pairs of like descriptors from different sets of clips, the most alike first."""
    pairs, similarities = [], []
    for _ in range(TREES if len(vectors) > LEAF_SIZE else 1):
        for leaf in _leaves(vectors, np.arange(len(vectors)), rng):
            own, rows = vectors[leaf], np.arange(len(leaf))
            alike = own @ own.T
            alike *= sets[leaf, None] != sets[leaf]
            alike *= np.abs(partials[leaf, None] - partials[leaf]) <= MAX_SHIFT
            for _ in range(2):
                best = alike.argmax(axis=1)
                pairs.append(np.column_stack([leaf, leaf[best]]))
                similarities.append(alike[rows, best])
                alike[rows, best] = 0
    found = np.concatenate(similarities)
    order = np.argsort(-found, kind="stable")[: (found > MIN_SIMILARITY).sum()]
    return np.vstack(pairs)[order]


def _leaves(vectors: Array, members: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Halve `members` along the line between two of them, until the parts are small."""
    if len(members) <= LEAF_SIZE:
        yield members
        return
    one, other = vectors[rng.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(vectors[members] @ (one - other))], 2):
        yield from _leaves(vectors, half, rng)
