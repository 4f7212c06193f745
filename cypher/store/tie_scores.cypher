// The scored payment ties and all links from a page of parties, with a list for each of $names.
// A link that is not in force on $day gets no kind, so that no score is meant for it.
MATCH (source:RiskgraphParty)
USING INDEX source:RiskgraphParty(id)
WHERE source.id > $after
WITH source ORDER BY source.id LIMIT $size
OPTIONAL MATCH (source)-[tie:PAID|LINKED]->(:RiskgraphParty)
WHERE (tie:PAID AND any(name IN $names WHERE tie[name] IS NOT NULL) AND tie.dates IS NOT NULL)
   OR (tie:LINKED AND tie.table IS NOT NULL)
WITH max(source.id) AS last, collect(tie) AS ties
RETURN last,
       [[tie IN ties | startNode(tie).id],
        [tie IN ties | endNode(tie).id],
        [tie IN ties | tie:PAID],
        [tie IN ties | CASE WHEN tie:PAID OR tie.since > $day OR tie.ended <= $day THEN ''
                            ELSE tie.kind END]] AS keys,
       [name IN $names | [tie IN ties | tie[name]]] AS values
