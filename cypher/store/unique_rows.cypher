// A dated table has one node for each page.
CREATE CONSTRAINT riskgraph_page IF NOT EXISTS
FOR (node:RiskgraphPage) REQUIRE (node.table, node.page) IS UNIQUE
