// Which communities are riskiest?
// By the mean pd of their scored loans. `pd_x_exposure` times the lgd is the expected loss.
MATCH (loan:RiskgraphLoan) WHERE loan.pd IS NOT NULL
WITH loan.community AS id, count(loan) AS loans, avg(loan.pd) AS pd,
     avg(loan.contagion) AS contagion, sum(loan.balance) AS exposure,
     sum(loan.pd * loan.balance) AS pd_x_exposure
MATCH (community:RiskgraphCommunity {id: id})
RETURN id AS community, community.size AS parties, loans, round(pd, 4) AS mean_pd,
       round(contagion, 4) AS mean_contagion, exposure, round(pd_x_exposure, 2) AS pd_x_exposure,
       round(community.stability, 2) AS stability
ORDER BY mean_pd DESC, community
LIMIT 25
