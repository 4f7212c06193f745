"""When two rows are one payment."""

import random
import shutil
from collections import Counter

import pytest

from riskgraph.store.loading.planning import Counts
from riskgraph.store.tables import payments
from store.books import LEDGER, PAYMENTS, SERIES, day

WITH_IDS = "id,from,to,date,amount"


def test_twins_in_a_file_are_two_payments_and_overlapping_files_load_once(project):
    project.configure(PAYMENTS)
    twin = "A,B,2024-03-01,10"
    project.write("pay_1", twin, twin)
    project.write("pay_2", twin, twin, "A,B,2024-03-01 08:00:00,10")
    project.load()
    assert project.paid() == {"AB": [("2024-03-01", 10)] * 3}
    project.write("pay_3", twin, twin, twin, "A,B,2024-03-01 08:00:00,10")
    result = project.load()
    assert project.paid() == {"AB": [("2024-03-01", 10)] * 4}
    assert result.tables["payments"] == Counts(added=1, total=4)
    assert result.skipped == ["loans.csv", "pay_1.csv", "pay_2.csv"]
    assert result.changed_from == day("2024-03-01")


def test_a_correction_moves_a_payment_to_another_pair(project):
    project.configure(PAYMENTS + 'id = "id"')
    project.write("pay_1", "1,A,X,2024-01-01,10", "2,A,B,2024-03-01,5", header=WITH_IDS)
    project.load()
    project.write("pay_2", "1,A,B,2024-01-01,11", header=WITH_IDS)
    result = project.load()
    assert project.paid() == {"AB": [("2024-01-01", 11), ("2024-03-01", 5)]}
    assert project.ask("MATCH (p:RiskgraphParty {id: 'X'}) RETURN p") == []
    assert result.tables["payments"] == Counts(changed=1, total=2)
    assert result.changed_from == day("2024-01-01")


def test_the_later_file_wins_whichever_changed(project):
    project.configure(PAYMENTS + 'id = "id"')
    project.write("pay_2", "1,A,B,2024-01-01,2", header=WITH_IDS)
    project.load()
    for amount in (1, 9):
        project.write("pay_1", f"1,A,B,2024-01-01,{amount}", header=WITH_IDS)
        project.load()
        assert project.paid() == {"AB": [("2024-01-01", 2)]}


def test_a_transfer_counts_once_whichever_load_brought_each_side(project):
    project.configure(PAYMENTS, LEDGER)
    project.write("pay_1", "C,A,2024-01-01,1")
    project.write("ledger_a", "A,B,2024-03-01 09:00:00,-10", "A,,2024-03-01,-4", "A,A,2024-03-01,3")
    project.load()
    project.write("ledger_b", "B,A,2024-03-01 11:00:00,10", "B,A,2024-03-02,7")
    project.load()
    expected = {"AB": [("2024-03-01", 10), ("2024-03-02", 7)], "CA": [("2024-01-01", 1)]}
    assert project.paid() == expected
    project.write("pay_2", "A,B,2024-03-02,7")
    project.load()
    assert project.paid() == expected

    project.configure(PAYMENTS)
    project.load(prune=True)
    assert project.paid() == expected | {"AB": [("2024-03-02", 7)]}


def test_a_new_rate_converts_a_payment_again_without_doubling_it(project):
    project.configure(PAYMENTS + 'currency = "currency"', SERIES + 'base = "EUR"')
    header = "from,to,date,amount,currency"
    project.write("rates", "2024-03-01,2")
    project.write("pay", "A,B,2024-03-02,100,USD", header=header)
    project.load()
    assert project.paid() == {"AB": [("2024-03-02", 50)]}
    project.write("rates", "2024-03-01,2", "2024-03-02,4")
    project.load()
    assert project.paid() == {"AB": [("2024-03-02", 25)]}
    shutil.rmtree(project.folder / ".riskgraph/cache")
    project.write("pay", "A,B,2024-03-02,100,USD", "A,B,2024-03-03,5,EUR", header=header)
    project.load()
    assert project.paid() == {"AB": [("2024-03-02", 25), ("2024-03-03", 5)]}


@pytest.mark.parametrize("with_ids", [False, True])
def test_any_run_of_loads_gives_the_payments_that_counting_does(project, monkeypatch, with_ids):
    monkeypatch.setattr(payments, "BATCH_PAIRS", 4)
    monkeypatch.setattr(payments, "SPLICED_PAIRS", 2)
    monkeypatch.setattr(payments, "PAGE_PAYERS", 2)
    draw = random.Random(3)
    project.configure(PAYMENTS + 'id = "id"' * with_ids)
    counted, by_id = Counter(), {}
    for number in range(5):
        rows = {
            id_: (
                *draw.sample("ABC", 2),
                f"2024-03-0{draw.randint(1, 3)} {draw.choice(['00', '12'])}:00:00",
                draw.randint(1, 2),
            )
            for id_ in draw.sample(range(40), 20)
        }
        # An id that comes back keeps its parties and its day, or it would be another payment.
        if with_ids:
            rows = {id_: (*by_id.get(id_, row)[:3], row[3]) for id_, row in rows.items()}
        counted += Counter(rows.values())
        # Without ids, an export speaks for its days, so it lists their earlier payments too.
        listed = rows.items() if with_ids else enumerate(counted.elements())
        lines = [",".join(map(str, (id_, *row))) for id_, row in listed]
        project.write(f"pay_{number}", *lines, header=WITH_IDS)
        if number % 2:
            shutil.rmtree(project.folder / ".riskgraph/cache")
        project.load()
        by_id |= rows
        expected = {}
        for payer, payee, date, amount in sorted(
            by_id.values() if with_ids else counted.elements()
        ):
            expected.setdefault(payer + payee, []).append((date[:10], amount))
        assert project.paid() == expected
    graph = project.graph()
    project.load(replace=True)
    assert project.graph() == graph
