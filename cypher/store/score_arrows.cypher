// Bring the arrows from some parties up to date. An arrow's place in the lists of $new is
// $batch.places[source][target]. One without a place is deleted.
// One without a chance is the user's own.
UNWIND $batch.sources AS id
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
WITH source, $batch.places[id] AS places
MATCH (source)-[arrow:ENDANGERS WHERE arrow.chance IS NOT NULL]->(target:RiskgraphParty)
WITH arrow, places[target.id] AS i
WITH collect(i) AS found,
     collect(CASE WHEN i IS NULL THEN arrow END) AS gone,
     collect(CASE WHEN arrow.chance <> $new.chance[i] OR arrow.share <> $new.share[i]
                    OR arrow.relation <> $new.relation[i] THEN [arrow, i] END) AS moved
CALL (moved) {
  UNWIND moved AS each
  WITH each[0] AS arrow, each[1] AS i
  SET arrow += {chance: $new.chance[i], share: $new.share[i], relation: $new.relation[i]}
}
FOREACH (arrow IN gone | DELETE arrow)
RETURN found, size(gone) + size(moved) AS changed
