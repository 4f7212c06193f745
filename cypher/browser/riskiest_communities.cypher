// Which communities are riskiest?
// By the mean pd of their scored loans. `pd_x_exposure` times the lgd is the expected loss.
MATCH (loan:RiskgraphLoan) WHERE loan.pd IS NOT NULL
WITH loan.community AS id, count(loan) AS loans, avg(loan.pd) AS pd,
     avg(loan.contagion) AS contagion, sum(loan.balance) AS exposure,
     sum(loan.pd * loan.balance) AS pd_x_exposure
MATCH (community:RiskgraphCommunity {id: id})
WITH * ORDER BY pd DESC, id
WITH collect(community {.id, .size, .stability, loans: loans, pd: pd, contagion: contagion,
                        exposure: exposure, pd_x_exposure: pd_x_exposure}) AS rows
UNWIND range(1, size(rows[..25])) AS n
WITH n, size(rows) AS total, rows[n - 1] AS row
RETURN n + ' of ' + total AS rank, row.id AS community, row.size AS parties, row.loans AS loans,
       round(row.pd, 4) AS mean_pd, round(row.contagion, 4) AS mean_contagion,
       round(row.exposure, 2) AS exposure, round(row.pd_x_exposure, 2) AS pd_x_exposure,
       round(row.stability, 2) AS stability
