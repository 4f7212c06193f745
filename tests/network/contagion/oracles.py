"""Slow and plain ways to the answer of `propagate`, and the graphs to try it on."""

from itertools import permutations

import numpy as np


def enumerated(source, target, probability, prior):
    """The sum over every set of edges that pass failure on."""
    worlds, nodes = np.arange(2 ** len(source)), np.arange(len(prior))
    live = [(worlds >> edge & 1).astype(bool) for edge in range(len(source))]
    weight = np.ones(len(worlds))
    for passes, chance in zip(live, np.broadcast_to(probability, len(source)), strict=True):
        weight *= np.where(passes, chance, 1 - chance)
    ancestors, before = np.repeat(1 << nodes[:, None], len(worlds), axis=1), -1
    while before != (before := ancestors.sum()):
        for passes, one, other in zip(live, source, target, strict=True):
            ancestors[other] |= ancestors[one] * passes
    fails = np.zeros(1)
    for own in prior:
        fails = np.append(fails, fails + own * (1 - fails))
    return fails[ancestors] @ weight


def simulated(source, target, probability, prior, runs):
    """The share of `runs` cascades in which each node fails."""
    rng = np.random.default_rng(1)
    failed = np.array([np.packbits(rng.random(runs) < own) for own in prior])
    chances = np.broadcast_to(probability, len(source))
    live, before = [np.packbits(rng.random(runs) < chance) for chance in chances], -1
    while before != (before := np.bitwise_count(failed).sum()):
        for passes, one, other in zip(live, source, target, strict=True):
            failed[other] |= failed[one] & passes
    return np.bitwise_count(failed).sum(axis=1) / runs


def in_even_clique(size, probability, prior):
    """A member's chance, from the distribution of how many can reach it (Gilbert, 1959)."""
    from fractions import Fraction
    from math import comb

    miss, connected = 1 - Fraction(str(probability)), {}

    def reached(count, among):
        return comb(among - 1, count - 1) * connected[count] * miss ** (count * (among - count))

    for count in range(1, size + 1):
        connected[count] = 1 - sum(reached(fewer, count) for fewer in range(1, count))
    stands = 1 - Fraction(str(prior))
    return float(sum(reached(count, size) * (1 - stands**count) for count in connected))


def clique(size):
    return np.array(list(permutations(range(size), 2))).T


def ring(size):
    return np.array([np.arange(size), (np.arange(size) + 1) % size])


def diamond(arms=2, length=1):
    """From node 0 to node 1, by arms of `length` nodes each."""
    paths = [[0, *range(2 + arm * length, 2 + (arm + 1) * length), 1] for arm in range(arms)]
    return np.hstack([[path[:-1], path[1:]] for path in paths])


def both_ways(edges):
    return np.hstack([edges, edges[::-1]])
