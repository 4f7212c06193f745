// Bring the arrows from some parties up to date. An arrow's place in the lists of scores is
// $places[source][target]. One without a place is deleted; one without a chance is the user's own.
UNWIND $sources AS id
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
WITH source, $places[id] AS places
MATCH (source)-[arrow:ENDANGERS WHERE arrow.chance IS NOT NULL]->(target:RiskgraphParty)
WITH arrow, places[target.id] AS i
WITH collect(i) AS found,
     collect(CASE WHEN i IS NULL THEN arrow END) AS gone,
     collect(CASE WHEN arrow.chance <> $chance[i] OR arrow.share <> $share[i]
                    OR arrow.relation <> $relation[i] THEN [arrow, i] END) AS moved
CALL (moved) {
  UNWIND moved AS each
  WITH each[0] AS arrow, each[1] AS i
  SET arrow += {chance: $chance[i], share: $share[i], relation: $relation[i]}
}
FOREACH (arrow IN gone | DELETE arrow)
RETURN found, size(gone) + size(moved) AS changed
