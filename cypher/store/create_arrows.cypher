// Make the arrows from some parties. An arrow's place in the lists is $places[source][target].
UNWIND $sources AS id
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
UNWIND keys($places[id]) AS other
MATCH (target:RiskgraphParty {id: other})
USING INDEX target:RiskgraphParty(id)
WITH source, target, $places[id][other] AS i
CREATE (source)-[:ENDANGERS {chance: $chance[i], share: $share[i], relation: $relation[i]}]->(target)
