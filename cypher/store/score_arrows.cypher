// Make, change or, where its values are null, delete the arrow from each of $keys[0] to $keys[1].
UNWIND range(0, size($values) - 1) AS i
MATCH (source:RiskgraphParty {id: $keys[0][i]}), (target:RiskgraphParty {id: $keys[1][i]})
USING INDEX source:RiskgraphParty(id)
USING INDEX target:RiskgraphParty(id)
MERGE (source)-[arrow:ENDANGERS]->(target)
SET arrow += $values[i]
WITH arrow, i WHERE $values[i].chance IS NULL
DELETE arrow
