// Set properties of the parties whose ids are $keys[0]. A null removes its property.
UNWIND range(0, size($values) - 1) AS i
MATCH (node:RiskgraphParty {id: $keys[0][i]})
USING INDEX node:RiskgraphParty(id)
SET node += $values[i]
