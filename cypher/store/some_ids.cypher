// Up to $most ids of parties and as many of loans, to compare with a mistyped one.
RETURN COLLECT { MATCH (party:RiskgraphParty) RETURN party.id LIMIT $most }
     + COLLECT { MATCH (loan:RiskgraphLoan) RETURN loan.id LIMIT $most } AS ids
