// Remove parties, whose loans, payments and links have gone already. One that the user has
// labelled or tied to something stays, as a RiskgraphFormer.
UNWIND $ids AS id
MATCH (node:RiskgraphParty {id: id})
USING INDEX node:RiskgraphParty(id)
CALL (node) {
  MATCH (node)-[arrow:ENDANGERS WHERE arrow.chance IS NOT NULL]-(:RiskgraphParty)
  DELETE arrow
}
REMOVE node:RiskgraphLowRisk:RiskgraphMediumRisk:RiskgraphHighRisk:RiskgraphDefaulted:RiskgraphAsked
WITH node, EXISTS { (node)--() } OR size(labels(node)) > 1 AS held
FOREACH (_ IN CASE WHEN held THEN [1] END |
  SET node = {id: node.id, was: 'RiskgraphParty'}, node:RiskgraphFormer
  REMOVE node:RiskgraphParty)
FOREACH (_ IN CASE WHEN NOT held THEN [1] END | DELETE node)
