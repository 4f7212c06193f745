"""A lender's true records, month after month, and the many ways in which they get exported."""

import random
from datetime import date, timedelta

FIRMS = [f"{number:03}" for number in range(1, 9)]
NAMINGS = {
    "same": lambda day: "all",
    "number": lambda day: str(day.month + 12 * (day.year - 2023) - 2),
    "month": lambda day: f"{day:%b}".lower(),
    "dmy": lambda day: f"{day:%d-%m-%Y}",
    "iso": lambda day: f"{day:%Y%m%d}",
}
SETTINGS = """
[loans]
file = "loans_*.csv"
borrower = "firm"
opened = "opened"
defaulted = "defaulted"
exposure = "balance"
{loan_id}
[payments]
file = "pay_*.csv"
payer = "from"
payee = "to"
amount = "amount"
date = "date"
{payment_id}
[[history]]
name = "tape"
file = "tape_*.csv"
party = "firm"
date = "date"
"""


class Lender:
    """Rows are dicts, and `loans`, `payments` and `tape` are the truth that the book must equal."""

    def __init__(self, folder, seed):
        self.folder, self.draw = folder, random.Random(seed)
        self.loans, self.payments, self.tape, self.starts = [], [], [], []
        self.today, self.serial = date(2023, 9, 30), 0
        self.naming = list(NAMINGS.values())[seed % len(NAMINGS)]
        self.payment_ids = [None, "running", None, "monthly"][seed % 4]
        self.loan_ids, self.archives = seed % 3 > 0, self.draw.random() < 0.5
        (folder / "riskgraph.toml").write_text(
            SETTINGS.format(
                loan_id='id = "loan"' * self.loan_ids,
                payment_id='id = "no"' * bool(self.payment_ids),
            )
        )

    def live_a_month(self):
        start = self.today + timedelta(1)
        self.today = (start + timedelta(32)).replace(day=1) - timedelta(1)
        self.starts.append(start)
        days = [start + timedelta(step) for step in range(self.today.day)]
        for loan in self.loans:
            loan["balance"] -= self.draw.choice([0, 10.5])
            if loan["defaulted"] is None and self.draw.random() < 0.15:
                loan["defaulted"] = self.draw.choice(days)
        for opened in self.draw.sample(days, 5):
            self.loans.append(
                {
                    "loan": f"{len(self.loans) + 1:04}",
                    "firm": self.draw.choice(FIRMS),
                    "opened": opened,
                    "defaulted": None,
                    "balance": self.draw.choice([1000.0, 2000.0]),
                    "sector": ["Farm", "Shop"][len(self.loans) % 2],
                }
            )
        self.serial *= self.payment_ids != "monthly"
        for day in [start, *self.draw.choices(days, k=30), self.today]:
            self._pay(day)
        twin = self.payments[-2]
        self._pay(twin["date"]).update({name: twin[name] for name in ("from", "to", "amount")})
        self.tape += [{"firm": firm, "date": self.today, "arrears": 0.0} for firm in FIRMS]

    def _pay(self, day):
        self.serial += 1
        payer, payee = self.draw.sample(FIRMS, 2)
        amount = self.draw.choice([50.0, 2000.0, self.draw.randrange(100, 900_000) / 100])
        row = {"no": f"{self.serial:05}", "from": payer, "to": payee, "date": day, "amount": amount}
        self.payments.append(row)
        return row

    def _correct(self, since):
        """Mend something that has been exported before, within the days from `since`."""
        sent = [row for row in self.payments if since < row["date"] < self.starts[-1]]
        for row in self.draw.sample(sent, min(len(sent), 2)):
            match self.draw.choice(["amount", "payee", "date", "withdrawn", "late"]):
                case "amount":
                    row["amount"] += 7
                case "payee":
                    row["to"] = self.draw.choice([f for f in FIRMS if f != row["from"]])
                case "date":
                    row["date"] -= timedelta(1)
                case "withdrawn":
                    self.payments = [other for other in self.payments if other is not row]
                case "late":
                    self._pay(row["date"])
        if sent := [row for row in self.tape if since <= row["date"] < self.today]:
            self.draw.choice(sent)["arrears"] += 30

    def export(self):
        """Export each table in full, or for the last month or two."""
        months = 1 if self.payment_ids == "monthly" else self.draw.choice([1, 2, 99])
        since = self.starts[-months:][0]
        self._correct(since)
        resaved = len(self.starts) > 1 and self.draw.random() < 0.4
        self.write("loans", self.loans, resaved)
        self.write("pay", [row for row in self.payments if row["date"] >= since], resaved)
        self.write("tape", [row for row in self.tape if row["date"] >= since], resaved)

    def write(self, table, rows, resaved=False):
        for path in self.folder.glob(f"{table}_*") if self.archives else []:
            path.unlink()
        names = [name for name in rows[0] if name != "loan" or self.loan_ids]
        lines = [[_cell(row[name], resaved) for name in names] for row in rows]
        self.draw.shuffle(lines)
        text = "".join(";,"[not resaved].join(line) + "\n" for line in [names, *lines])
        (self.folder / f"{table}_{self.naming(self.today)}.csv").write_text(text)


def _cell(value, resaved):
    """A value as the lender's system writes it, or as a spreadsheet saves it again."""
    if value is None or not resaved:
        return str(value or "") if not isinstance(value, float) else str(value)
    if isinstance(value, date):
        return f"{value:%d/%m/%Y}"
    if isinstance(value, float):
        return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))
    return value.lstrip("0").upper()
