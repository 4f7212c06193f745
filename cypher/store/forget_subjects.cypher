// Delete some of the nodes in which format 1 kept dated rows. One that the user has tied to
// something stays, as a RiskgraphFormer.
MATCH (node:RiskgraphRows)
WITH node LIMIT 2000
SET node = {table: node.table, subject: node.subject}, node:RiskgraphFormer
REMOVE node:RiskgraphRows
FOREACH (_ IN CASE WHEN NOT EXISTS { (node)--() } THEN [1] END | DELETE node)
RETURN count(*) AS deleted
