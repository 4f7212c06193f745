"""Made-up credit tables of kinds that the public ones lack, each as features and a default flag."""

import numpy as np
import pandas as pd

# Each ratio of `accounts`: a numerator, and the items that it is divided by.
RATIOS = {
    "net_profit": "assets sales stock equity",
    "gross_profit": "assets sales current_debt",
    "ebit": "assets interest",
    "operating_profit": "assets sales interest",
    "trading_profit": "assets sales",
    "three_year_profit": "assets",
    "retained": "assets",
    "cash_flow": "debt sales",
    "debt": "assets cash_flow sales",
    "equity": "debt assets fixed",
    "reserves": "assets",
    "working_capital": "assets fixed sales",
    "current": "current_debt debt",
    "quick": "current_debt long_debt",
    "cash": "current_debt sales",
    "sales": "assets stock receivables current_debt fixed last_sales",
    "revenue": "assets",
    "costs": "current_debt debt sales",
    "cost_of_sales": "sales stock current_debt",
    "current_debt": "assets sales costs",
    "long_debt": "equity assets",
    "stock": "sales",
    "receivables": "sales",
    "lasting_capital": "assets fixed",
}


def accounts(rows: int = 6000, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Sixty ratios of the same few items of a firm's accounts, so many are equal or nearly so.

    Failing firms are weaker, and more often file short accounts in which an item repeats another.
    """
    random = np.random.default_rng(seed)
    failed = random.random(rows) < 0.07

    def amount(centre: float | np.ndarray, spread: float) -> np.ndarray:
        return centre * random.lognormal(0, spread, rows)

    def often(if_sound: float, if_failed: float) -> np.ndarray:
        return random.random(rows) < np.where(failed, if_failed, if_sound)

    weak = random.normal(size=rows) + 1.1 * failed
    firm = pd.DataFrame({"assets": amount(1e4, 1.5)})
    assets = firm["assets"].to_numpy()
    firm["sales"] = sales = amount(1.4 * assets, 0.6)
    firm["current"] = current = assets * random.beta(3, 2, rows)
    firm["cash"], firm["stock"], firm["receivables"] = current * random.dirichlet([1, 2, 3], rows).T
    firm["cash"] *= np.exp(-0.4 * weak).clip(max=1)
    firm["current_debt"] = amount(0.3 * assets * np.exp(0.25 * weak), 0.5)
    firm["long_debt"] = amount(0.08 * assets, 1) * often(0.6, 0.55)
    firm["debt"] = firm["current_debt"] + firm["long_debt"]
    firm["equity"] = assets - firm["debt"] - amount(0.02 * assets, 1) * often(0.7, 0.4)
    firm["reserves"] = firm["equity"] - amount(0.1 * assets, 1) * often(0.6, 0.8)
    firm["trading_profit"] = sales * (0.05 - 0.03 * weak + 0.04 * random.standard_t(3, rows))
    firm["costs"] = (sales - firm["trading_profit"]).abs()
    firm["cost_of_sales"] = firm["costs"] * (1 - random.beta(2, 12, rows) * often(0.6, 0.3))
    other = 0.008 * sales * (random.standard_t(3, rows) - 0.7 * failed)
    firm["operating_profit"] = firm["trading_profit"] + other
    firm["interest"] = amount(0.03 * firm["debt"].to_numpy(), 0.8) * often(0.95, 0.75)
    firm["gross_profit"] = gross = firm["operating_profit"] - firm["interest"]
    firm["ebit"] = gross + firm["interest"] * often(0.1, 0.1)
    firm["net_profit"] = gross - 0.19 * gross.clip(0) * often(0.8, 0.6)
    earlier = assets * (0.1 - 0.03 * weak + 0.1 * random.standard_t(4, rows))
    firm["three_year_profit"] = gross + earlier * often(0.95, 0.7)
    firm["retained"] = earlier * often(0.6, 0.5)
    firm["revenue"] = sales + amount(0.02 * sales, 1) * often(0.9, 0.7)
    firm["last_sales"] = amount(sales * np.exp(0.06 * weak - 0.08), 0.2) * often(0.99, 0.85)
    firm["fixed"] = assets - current
    firm["cash_flow"] = firm["net_profit"] + amount(0.08 * firm["fixed"].to_numpy(), 0.5)
    firm["working_capital"] = current - firm["current_debt"]
    firm["quick"] = current - firm["stock"]
    firm["lasting_capital"] = firm["equity"] + firm["long_debt"]
    ratios = {
        f"{top}_to_{bottom}": firm[top] / firm[bottom].replace(0, np.nan)
        for top, bottoms in RATIOS.items()
        for bottom in bottoms.split()
    }
    return pd.DataFrame(ratios).assign(size=np.log10(assets)).round(5), failed.astype(int)


def cards(rows: int = 20_000, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Six months of bills, payments and arrears on credit cards, driven by an unseen strain."""
    random = np.random.default_rng(seed)
    means, strain = random.normal(size=(2, rows))
    limit = (1e5 * np.exp(0.7 * means - 0.2 * strain)).round(-4).clip(1e4)
    revolves, idle = random.logistic(size=rows) < 0.8 + strain, random.random(rows) < 0.08
    table = {"limit": limit, "age": (21 + random.gamma(2.5, 6, rows)).round()}
    table["education"] = (2 - 0.3 * means + random.normal(0, 0.7, rows)).round().clip(1, 4)
    table["married"] = random.logistic(size=rows) < (table["age"] - 35) / 5
    bill, late = limit * random.beta(1, 2, rows) * revolves, np.zeros(rows)
    for month in range(6, 0, -1):
        strain = 0.9 * strain + 0.44 * random.normal(size=rows)
        missed = (random.logistic(size=rows) < 1.2 * strain - 3 + 2 * (late > 0)) & (bill > 0)
        share = np.where(revolves, random.lognormal(-2.8 - 0.3 * strain, 0.7).clip(max=1), 1)
        paid, late = bill * share * ~missed, (late + 1) * missed
        spent = limit * random.lognormal(-3.3, 1.1, rows) * ~idle * (late < 2)
        bill = np.minimum(bill - paid + spent, 1.05 * limit)
        table[f"status_{month}"] = np.where(missed, late, revolves - 1.0 - idle)
        table[f"bill_{month}"], table[f"paid_{month}"] = bill.round(), paid.round()
    risk = 0.7 * strain + 1.1 * (late > 0) + 0.8 * (bill / limit) ** 2 + 0.7 * idle - 0.15 * means
    return pd.DataFrame(table), (random.logistic(size=rows) < risk - 1.8).astype(int)
