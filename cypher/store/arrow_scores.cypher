// The arrows from a page of parties, with a list for each of $names.
MATCH (source:RiskgraphParty)
USING INDEX source:RiskgraphParty(id)
WHERE source.id > $after
WITH source ORDER BY source.id LIMIT $size
OPTIONAL MATCH (source)-[arrow:ENDANGERS WHERE arrow.chance IS NOT NULL]->(:RiskgraphParty)
WITH max(source.id) AS last, collect(arrow) AS arrows
RETURN last,
       [[arrow IN arrows | startNode(arrow).id], [arrow IN arrows | endNode(arrow).id]] AS keys,
       [name IN $names | [arrow IN arrows | arrow[name]]] AS values
