// Some pages of a dated table: for each of $names, every page's array or null.
MATCH (node:RiskgraphPage)
USING INDEX node:RiskgraphPage(table, page)
WHERE node.table = $table AND node.page > $after
WITH node ORDER BY node.table, node.page LIMIT $size
WITH collect(node) AS nodes
RETURN nodes[-1].page AS last,
       [node IN nodes | node.size] AS sizes,
       [name IN $names | [node IN nodes | node[name]]] AS columns
