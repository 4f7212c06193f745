// Whose failure would hurt the book most through others?
// `exposure_at_risk` adds up, over a party's direct counterparties, their scored exposure times the
// chance that its failure today brings them down. It need not be a borrower itself.
MATCH (victim:RiskgraphParty)-[:BORROWED]->(loan:RiskgraphLoan) WHERE loan.pd IS NOT NULL
WITH victim, sum(loan.balance) AS exposure
MATCH (party:RiskgraphParty)-[tie:PAID|LINKED]-(victim)
WITH party, victim, exposure,
     CASE WHEN startNode(tie) = party THEN tie.probability ELSE tie.reverse_probability END AS p
WHERE p > 0
// Two parties may have several ties, and any one of them can pass the failure on.
WITH party, victim, exposure, 1 - reduce(spared = 1.0, p IN collect(p) | spared * (1 - p)) AS chance
WITH party, count(victim) AS borrowers_reached, round(sum(chance * exposure), 2) AS exposure_at_risk
WHERE party.default_date IS NULL
RETURN party.id AS party, round(party.pd, 4) AS pd, borrowers_reached, exposure_at_risk
ORDER BY exposure_at_risk DESC, borrowers_reached DESC, party
LIMIT 25
