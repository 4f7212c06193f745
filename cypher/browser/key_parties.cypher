// Whose failure would hurt the book most through others?
// `exposure_at_risk` adds up, over a party's direct counterparties, their scored exposure times the
// chance that its failure today brings them down. It need not be a borrower itself.
// Parties are ranked by `expected`, which is that times their own chance of failing. The first
// ten are drawn, each with the two borrowers through which it would cost most.
MATCH (victim:RiskgraphParty)-[:BORROWED]->(loan:RiskgraphLoan) WHERE loan.pd IS NOT NULL
WITH victim, sum(loan.balance) AS exposure
MATCH (party:RiskgraphParty)-[tie:PAID|LINKED]-(victim)
WITH party, victim, exposure,
     CASE WHEN startNode(tie) = party THEN tie.probability ELSE tie.reverse_probability END AS p
WHERE p > 0
// Two parties may have several ties, and any one of them can pass the failure on.
WITH party, victim, exposure, 1 - reduce(spared = 1.0, p IN collect(p) | spared * (1 - p)) AS chance
WHERE party.default_date IS NULL
WITH party, victim, chance * exposure AS at_risk ORDER BY at_risk DESC, victim.id
WITH party, collect(victim)[..2] AS dearest, count(victim) AS reached, sum(at_risk) AS at_risk
WITH *, at_risk * coalesce(party.counterparty_pd, 0) AS expected
ORDER BY expected DESC, at_risk DESC, party.id
WITH collect({party: party, dearest: dearest, reached: reached, at_risk: at_risk,
              expected: expected}) AS rows
WITH rows, rows[..25] AS shown
UNWIND range(1, size(shown)) AS n
WITH *, shown[n - 1] AS row
RETURN n + ' of ' + size(rows) AS rank, row.party.id AS party, row.party.name AS name,
       round(row.party.counterparty_pd, 4) AS counterparty_pd, row.reached AS borrowers_reached,
       round(row.at_risk, 2) AS exposure_at_risk, round(row.expected, 2) AS expected,
       CASE WHEN n = size(shown) THEN COLLECT {
         UNWIND shown[..10] AS each
         WITH each.party AS party, each.dearest AS dearest
         OPTIONAL MATCH (party)-[arrow:ENDANGERS]->(victim) WHERE victim IN dearest
         UNWIND [party, arrow, victim] AS part
         WITH DISTINCT part WHERE part IS NOT NULL
         RETURN part
       } END AS drawing
