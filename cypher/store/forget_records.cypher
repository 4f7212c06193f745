// Delete some of a book's dated rows and history. A node that the user has tied to something
// stays, as an empty RiskgraphFormer.
MATCH (node:RiskgraphPage|RiskgraphRows|RiskgraphRun|RiskgraphCommunity)
WITH node LIMIT 2000
WITH node, EXISTS { (node)--() } AS held
FOREACH (_ IN CASE WHEN held THEN [1] END |
  SET node = {}, node:RiskgraphFormer
  REMOVE node:RiskgraphPage:RiskgraphRows:RiskgraphRun:RiskgraphCommunity)
FOREACH (_ IN CASE WHEN NOT held THEN [1] END | DELETE node)
RETURN count(*) AS deleted
