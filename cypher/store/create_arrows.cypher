// Make the arrows in the parallel lists of $new, whose ends are positions in its `parties`.
UNWIND $new.parties AS id
OPTIONAL MATCH (party:RiskgraphParty {id: id})
USING INDEX party:RiskgraphParty(id)
WITH collect([party]) AS parties
UNWIND range(0, size($new.source) - 1) AS i
WITH i, parties[$new.source[i]][0] AS source, parties[$new.target[i]][0] AS target
WHERE source IS NOT NULL AND target IS NOT NULL
CREATE (source)-[:ENDANGERS {
  chance: $new.chance[i], share: $new.share[i], relation: $new.relation[i]
}]->(target)
