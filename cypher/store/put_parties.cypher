// Make each party's node, and set its properties, such as the day from which it exists.
UNWIND $rows AS row
MERGE (party:RiskgraphParty {id: row.id})
SET party += row
