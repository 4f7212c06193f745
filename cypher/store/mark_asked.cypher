// Move the label by which Browser marks the party that a question is about.
CALL () { MATCH (before:RiskgraphAsked) REMOVE before:RiskgraphAsked }
MATCH (party:RiskgraphParty {id: $id})
SET party:RiskgraphAsked
