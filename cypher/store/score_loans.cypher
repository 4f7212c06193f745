// Set properties of the loans whose ids are $keys[0]. A null removes its property.
UNWIND range(0, size($values) - 1) AS i
MATCH (node:RiskgraphLoan {id: $keys[0][i]})
USING INDEX node:RiskgraphLoan(id)
SET node += $values[i]
