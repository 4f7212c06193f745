// The element id of each party's node, by which later queries find it faster than by the index.
UNWIND $ids AS id
OPTIONAL MATCH (party:RiskgraphParty {id: id})
USING INDEX party:RiskgraphParty(id)
RETURN collect(coalesce(elementId(party), '')) AS nodes
