// Make the nodes of loans that have none, each tied to its borrower.
UNWIND $rows AS row
MATCH (borrower:RiskgraphParty {id: row.borrower})
USING INDEX borrower:RiskgraphParty(id)
CREATE (borrower)-[:BORROWED]->(loan:RiskgraphLoan)
SET loan = row
