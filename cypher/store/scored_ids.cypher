// The loans that have any of the properties $of_loans, and the parties with any of $of_parties.
RETURN COLLECT {
  MATCH (loan:RiskgraphLoan) WHERE any(name IN keys(loan) WHERE name IN $of_loans)
  RETURN loan.id
} AS loans, COLLECT {
  MATCH (party:RiskgraphParty) WHERE any(name IN keys(party) WHERE name IN $of_parties)
  RETURN party.id
} AS parties
