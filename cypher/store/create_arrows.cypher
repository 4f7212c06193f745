// Make the arrows from some parties. An arrow's place in the lists of $new is
// $batch.places[source][target].
UNWIND $batch.sources AS id
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
UNWIND keys($batch.places[id]) AS other
MATCH (target:RiskgraphParty {id: other})
USING INDEX target:RiskgraphParty(id)
WITH source, target, $batch.places[id][other] AS i
CREATE (source)-[:ENDANGERS {
  chance: $new.chance[i], share: $new.share[i], relation: $new.relation[i]
}]->(target)
RETURN count(*) AS changed
