// Remove pages from a dated table. A node that the user has tied to something stays, empty.
UNWIND $pages AS page
MATCH (node:RiskgraphPage {table: $table, page: page})
USING INDEX node:RiskgraphPage(table, page)
SET node = {table: $table, page: page, size: 0}
WITH node
WHERE NOT EXISTS { (node)--() }
DELETE node
