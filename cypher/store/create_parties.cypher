// Make the nodes of parties that have none.
UNWIND $rows AS row
CREATE (party:RiskgraphParty)
SET party = row
