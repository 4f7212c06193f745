// Give arrows the values in the parallel lists of $new, whose ends are positions in its `parties`.
// A null chance deletes the arrow. One that has no chance now is the user's own.
UNWIND $new.parties AS id
OPTIONAL MATCH (party:RiskgraphParty {id: id})
USING INDEX party:RiskgraphParty(id)
WITH collect([party]) AS parties
UNWIND range(0, size($new.source) - 1) AS i
WITH i, parties[$new.source[i]][0] AS source, parties[$new.target[i]][0] AS target
MATCH (source)-[arrow:ENDANGERS WHERE arrow.chance IS NOT NULL]->(target)
SET arrow += {chance: $new.chance[i], share: $new.share[i], relation: $new.relation[i]}
WITH arrow, i
WHERE $new.chance[i] IS NULL
DELETE arrow
