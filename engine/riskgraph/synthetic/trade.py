"""Who trades with whom in a generated economy, and the payments that this leaves behind.

Firms are positions. Days and months count from the economy's first day.
"""

import numpy as np
import pandas as pd

CHAIN = 20
OUTSIDE_CHAIN = 0.03


def chain_mates(
    firms: np.ndarray, chains: np.ndarray, pull: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each of `firms`, a member of its chain, drawn in proportion to `pull`."""
    order = np.argsort(chains, kind="stable")
    total = np.concatenate([[0], np.cumsum(pull[order])])
    bounds = total[np.concatenate([[0], np.cumsum(np.bincount(chains))])]
    drawn = rng.uniform(bounds[chains[firms]], bounds[chains[firms] + 1])
    return order[np.searchsorted(total[1:-1], drawn, side="right")]


def distinct(pairs: pd.DataFrame) -> pd.DataFrame:
    """The first row for each pair of two different firms in the first two columns."""
    first, second = pairs.columns[:2]
    return pairs[pairs[first] != pairs[second]].drop_duplicates([first, second], ignore_index=True)


def supply_ties(
    chains: np.ndarray, size: np.ndarray, customers: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Lasting ties: `payer`, `payee`, monthly `amount` and the `chance` of an order in a month."""
    firms = len(chains)
    wanted = (customers - 1) * np.sqrt(size) / np.sqrt(size).mean()
    payee = np.repeat(np.arange(firms), 1 + rng.poisson(wanted))
    payer = chain_mates(payee, chains, np.sqrt(size), rng)
    outside = rng.random(len(payer)) < OUTSIDE_CHAIN
    payer[outside] = rng.choice(firms, outside.sum(), p=size / size.sum())
    amount = 6000 * np.sqrt(size[payer] * size[payee]) * rng.lognormal(0, 0.9, len(payer))
    chance = rng.uniform(0.55, 1, len(payer))
    return distinct(
        pd.DataFrame({"payer": payer, "payee": payee, "amount": amount, "chance": chance})
    )


def links(
    chains: np.ndarray, joined: np.ndarray, guaranteed: float, days: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Guarantees (`source` guarantees `target`), some in circles of four, and ownership."""
    firms = len(chains)
    target = rng.choice(firms, int(firms * (guaranteed + 0.05)))
    source = chain_mates(target, chains, np.ones(firms), rng)
    kind = np.where(np.arange(len(target)) < firms * guaranteed, "guarantee", "owner")
    by_chain = np.argsort(chains, kind="stable")[: firms // CHAIN * CHAIN].reshape(-1, CHAIN)
    circles = by_chain[::12, :4]
    one, other = np.nonzero(~np.eye(4, dtype=bool))
    mutual = {"source": circles[:, one].ravel(), "target": circles[:, other].ravel()}
    single = {"source": source, "target": target, "kind": kind}
    table = distinct(
        pd.concat([pd.DataFrame(mutual).assign(kind="guarantee"), pd.DataFrame(single)])
    )
    table["date"] = np.maximum(joined[table["source"]], joined[table["target"]])
    return table[table["date"] < days].reset_index(drop=True)


def orders(
    ties: pd.DataFrame, month_starts: np.ndarray, instalments: int, rng: np.random.Generator
) -> pd.DataFrame:
    """The payments along lasting ties, were every firm in business throughout."""
    chance = ties["chance"].to_numpy()
    ordered = rng.random((len(ties), len(month_starts) - 1), dtype=np.float32) < chance[:, None]
    tie, month = (np.repeat(index, instalments) for index in np.nonzero(ordered))
    usual = ties["amount"].to_numpy() / chance / instalments
    return pd.DataFrame(
        {
            "payer": ties["payer"].to_numpy()[tie],
            "payee": ties["payee"].to_numpy()[tie],
            "date": rng.integers(month_starts[month], month_starts[month + 1]),
            "amount": usual[tie] * rng.lognormal(0, 0.25, len(tie)),
        }
    )


def one_offs(size: np.ndarray, count: int, days: int, rng: np.random.Generator) -> pd.DataFrame:
    """Payments between strangers, which carry no risk."""
    payer, payee = rng.integers(len(size), size=(2, count))
    amount = 2500 * np.sqrt(size[payer] * size[payee]) * rng.lognormal(0, 1, count)
    date = rng.integers(days, size=count)
    table = pd.DataFrame({"payer": payer, "payee": payee, "date": date, "amount": amount})
    return table[payer != payee]


def taxes(size: np.ndarray, due: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Every firm's payment on each `due` day to the tax office, which follows the last firm."""
    payer = np.repeat(np.arange(len(size)), len(due))
    amount = 3000 * size[payer] * rng.lognormal(0, 0.3, len(payer))
    date = np.tile(due, len(size))
    return pd.DataFrame({"payer": payer, "payee": len(size), "date": date, "amount": amount})
