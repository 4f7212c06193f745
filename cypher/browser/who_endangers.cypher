// Who endangers this borrower?
// Draws the counterparties whose failure could bring it down. `probability` is the chance of that,
// were one to fail today. The greatest threats come first: probability times the counterparty's
// pd, or times 1 if it has defaulted. `riskgraph explain` also allows for how long ago that was.
// Put an id, in quotes, in place of null. Without one it takes the borrower with most contagion.
WITH null AS chosen
MATCH (party:RiskgraphParty) WHERE party.id = chosen OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH party ORDER BY party.contagion DESC, party.id LIMIT 1
MATCH path = (party)-[tie:PAID|LINKED]-(other:RiskgraphParty)
// A tie has a probability for each direction. Those under 1% are left out.
WITH *, startNode(tie) = other AS inward
WITH *, CASE WHEN inward THEN tie.probability ELSE tie.reverse_probability END AS probability
WHERE probability >= 0.01
WITH party, other, tie, path, inward, probability, other.default_date AS defaulted
ORDER BY probability * CASE WHEN defaulted IS NULL THEN coalesce(other.pd, 0) ELSE 1 END DESC,
         probability DESC, other.id
LIMIT 25
RETURN party.id AS borrower, other.id AS counterparty,
       CASE WHEN tie:LINKED THEN tie.kind WHEN inward THEN 'customer'
            ELSE 'supplier' END AS relation,
       probability, round(other.pd, 4) AS counterparty_pd, toString(defaulted) AS defaulted, path
