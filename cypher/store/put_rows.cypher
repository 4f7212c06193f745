// Write whole pages of a dated table.
UNWIND $nodes AS properties
MERGE (node:RiskgraphPage {table: properties.table, page: properties.page})
SET node = properties
