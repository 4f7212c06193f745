// Set the scores of ties. A null removes its property. $keys has four lists, as `tie_scores`
// gives them: the source, the target, whether it is a payment tie, and the kind of a link.
// Each source is looked up once for all of its ties.
UNWIND range(0, size($values) - 1) AS i
WITH $keys[0][i] AS id, collect(i) AS rows
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
UNWIND rows AS i
MATCH (target:RiskgraphParty {id: $keys[1][i]})
USING INDEX target:RiskgraphParty(id)
// With both ends found first, the search starts from the one with fewer ties, and not from a hub.
WITH i, source, target SKIP 0
MATCH (source)-[tie:PAID|LINKED]->(target)
WHERE CASE WHEN tie:PAID THEN $keys[2][i] AND tie.dates IS NOT NULL
           ELSE NOT $keys[2][i] AND tie.table IS NOT NULL AND $keys[3][i] =
             CASE WHEN tie.since > $day OR tie.ended <= $day THEN '' ELSE tie.kind END END
SET tie += $values[i]
