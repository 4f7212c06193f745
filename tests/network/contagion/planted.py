"""Snapshots whose defaults come from a cascade with known weights."""

import numpy as np
import pandas as pd

from riskgraph.network.cascade import Case, PartyState
from riskgraph.network.snapshot import TIE_COLUMNS, Snapshot

LEVEL, POWER, GUARANTEE, FADING, PENDING, AGE = 0.35, 0.8, 0.5, -0.15, 0.4, -0.5


def snapshot_of(parties, ties, name="P"):
    """Columns that `ties` lacks are those of ordinary payment ties."""
    usual = {"payment": True, "kind": "", "kept": True, "same_community": True}
    table = pd.DataFrame(usual | ties).reindex(columns=TIE_COLUMNS)
    ids = pd.Index([f"{name}{party:05}" for party in range(parties)])
    return Snapshot(None, pd.DataFrame({"community": np.arange(parties) // 10}, index=ids), table)


def planted_case(parties, seed, strength=1.0):
    """Failure passes from payer to payee by its share, and from a firm to its guarantor."""
    rng = np.random.default_rng(seed)
    source, target = rng.integers(parties, size=(2, 3 * parties))
    paid = rng.random(len(source)) < 0.85
    share, other, regularity = np.where(paid, rng.uniform(0.02, 1, (3, len(source))) ** 2, np.nan)
    ties = {
        "source": source,
        "target": target,
        "payment": paid,
        "kind": np.where(paid, "", "guarantee"),
        "inflow_share": share,
        "outflow_share": other,
        "regularity": regularity,
    }
    months = np.where(rng.random(parties) < 0.12, rng.uniform(0, 12, parties), np.nan)
    own, age = rng.beta(2, 45, parties), rng.uniform(-1, 1, parties)
    giver, taker = np.where(paid, source, target), np.where(paid, target, source)
    hazard = (
        strength
        * np.where(paid, LEVEL * (share / 0.3) ** POWER, GUARANTEE)
        * np.exp(AGE * age[taker])
    )
    hazard *= np.where(np.isnan(months), PENDING, np.exp(FADING * months))[giver]
    passes = rng.random(len(source)) < -np.expm1(-hazard)
    failed = ~np.isnan(months) | (rng.random(parties) < own)
    for _ in range(30):
        failed[taker[passes & failed[giver]]] = True
    # As from a model that knows no network, the prior is too high for own risk alone.
    prior = own * 2 / (1 + own)
    state = PartyState(prior, months, pd.DataFrame({"age": np.exp(age)}))
    return Case(snapshot_of(parties, ties, f"{seed}-"), state, failed.astype(int))
