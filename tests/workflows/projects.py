"""Projects to test on, and running commands in them."""

import json
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy.special import expit

from riskgraph import Portfolio
from riskgraph.cli.main import main
from riskgraph.synthetic.economy import generate

IDS = {"loan_id": str, "borrower_id": str, "grade": str}
PLAIN = '[loans]\nfile = "loans.csv"\nid = "loan"\noutcome = "bad"\n'


def run(folder, *arguments):
    with chdir(folder):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def answer(folder, *arguments):
    """What a command prints with --json."""
    result = run(folder, *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(folder, *arguments):
    result = run(folder, *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr.splitlines()[-1]


def started(folder, *arguments):
    """A command in a process of its own, whose progress can be read."""
    command = [sys.executable, "-m", "riskgraph", *arguments]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, text=True, **pipes)


def query(db, cypher, **parameters):
    records = db.driver.execute_query(cypher, parameters, database_=db.name).records
    return pd.DataFrame([record.data() for record in records])


def wipe(db):
    query(db, "MATCH (node) DETACH DELETE node")


def read(path):
    return pd.read_csv(path, dtype=IDS, engine="python")


def small_economy(firms=800):
    return generate(firms=firms, months=36, seed=1, contagion=2.0)


def write_economy(economy, folder, until=None, scoring="monitoring"):
    economy.write(folder, until)
    settings = folder / "riskgraph.toml"
    text = settings.read_text()
    settings.write_text(text.replace("horizon_months = 12", "horizon_months = 9\nsnapshots = 3"))
    return only(scoring, folder) if scoring else Portfolio(folder)


def only(scoring, folder):
    """Have a generated project train one model, which is quicker than two."""
    settings = folder / "riskgraph.toml"
    settings.write_text(settings.read_text().replace("[model]", f'[model]\nscoring = "{scoring}"'))
    return Portfolio(folder)


def plain_loans(count=1200, seed=0):
    """Loans without dates or ties, a tenth of them still running."""
    random = np.random.default_rng(seed)
    debt, margin = random.normal(size=(2, count)).round(3)
    sector = random.choice(["farming", "retail", "building"], count)
    bad = random.random(count) < expit(-2 + debt - margin + (sector == "building"))
    return pd.DataFrame(
        {
            "loan": [f"{number:05}" for number in random.permutation(count)],
            "debt": debt,
            "margin": margin,
            "sector": sector,
            "bad": pd.Series(bad, dtype="Int64").mask(random.random(count) < 0.1),
        }
    )


def project(folder, settings, **tables):
    folder.mkdir(exist_ok=True)
    (folder / "riskgraph.toml").write_text(settings, encoding="utf-8")
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    portfolio = Portfolio(folder)
    portfolio.load()
    return portfolio
