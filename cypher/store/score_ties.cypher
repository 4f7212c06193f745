// Set the scores of ties. A null removes its property. $keys has four lists, as `tie_scores`
// gives them: the source, the target, whether it is a payment tie, and the kind of a link.
UNWIND range(0, size($values) - 1) AS i
MATCH (source:RiskgraphParty {id: $keys[0][i]}), (target:RiskgraphParty {id: $keys[1][i]})
USING INDEX source:RiskgraphParty(id)
USING INDEX target:RiskgraphParty(id)
// With both ends found first, the search starts from the one with fewer ties, and not from a hub.
CALL (i, source, target) {
  WITH * WHERE $keys[2][i]
  MATCH (source)-[tie:PAID]->(target) WHERE tie.dates IS NOT NULL
  RETURN tie
  UNION ALL
  WITH * WHERE NOT $keys[2][i]
  MATCH (source)-[tie:LINKED]->(target) WHERE tie.table IS NOT NULL
    AND $keys[3][i] = CASE WHEN tie.since > $day OR tie.ended <= $day THEN '' ELSE tie.kind END
  RETURN tie
}
SET tie += $values[i]
