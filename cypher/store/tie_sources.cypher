// The parties from which a tie starts, and those from which an arrow does.
MATCH (party:RiskgraphParty)
RETURN collect(CASE WHEN EXISTS { (party)-[:PAID|LINKED]->() } THEN party.id END) AS of_ties,
       collect(CASE WHEN EXISTS { (party)-[:ENDANGERS]->() } THEN party.id END) AS of_arrows
