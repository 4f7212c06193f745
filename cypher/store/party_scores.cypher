// Those of a page of parties that have any of the properties $names, with a list for each name.
MATCH (node:RiskgraphParty)
USING INDEX node:RiskgraphParty(id)
WHERE node.id > $after
WITH node ORDER BY node.id LIMIT $size
WITH collect(node) AS page
WITH page[-1].id AS last,
     [node IN page WHERE any(name IN $names WHERE node[name] IS NOT NULL)] AS nodes
RETURN last, [[node IN nodes | node.id]] AS keys,
       [name IN $names | [node IN nodes | node[name]]] AS values
