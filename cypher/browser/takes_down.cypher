// Whom would this party take down?
// Draws the likeliest chain of up to three ties to each party that its failure today would reach.
// `chance` is that chain's alone, so it is a floor: `riskgraph stress` adds all chains together.
// Put an id, in quotes, in place of null. Without one it takes the borrower with the highest pd.
WITH null AS chosen
MATCH (party:RiskgraphParty) WHERE party.id = chosen OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH party ORDER BY party.pd DESC, party.id LIMIT 1
// Chains with a chance under 1% are left out, so none has a tie weaker than that.
MATCH path = (party)
  ((failing:RiskgraphParty)-[tie:PAID|LINKED]-(:RiskgraphParty)
    WHERE CASE WHEN startNode(tie) = failing THEN tie.probability
               ELSE tie.reverse_probability END >= 0.01){1,3}
  (victim)
WHERE victim <> party
WITH party, victim, path, reduce(chance = 1.0, i IN range(0, size(tie) - 1) | chance *
  CASE WHEN startNode(tie[i]) = failing[i] THEN tie[i].probability
       ELSE tie[i].reverse_probability END) AS chance
WHERE chance >= 0.01
WITH * ORDER BY chance DESC, length(path)
WITH party, victim, max(chance) AS chance, collect(path)[0] AS path
ORDER BY chance DESC, victim.id LIMIT 40
OPTIONAL MATCH (victim)-[:BORROWED]->(loan:RiskgraphLoan) WHERE loan.pd IS NOT NULL
RETURN party.id AS failing, victim.id AS party, round(chance, 4) AS chance, length(path) AS steps,
       sum(loan.balance) AS exposure, path
ORDER BY chance DESC, party
