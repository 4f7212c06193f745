// Give each of the loans $ids its map of $values. A null removes its property.
UNWIND range(0, size($ids) - 1) AS i
MATCH (loan:RiskgraphLoan {id: $ids[i]})
USING INDEX loan:RiskgraphLoan(id)
SET loan += $values[i]
