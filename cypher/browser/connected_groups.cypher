// What is the exposure to each connected group?
// The groups of `riskgraph exposures`, which also says why each tie joins: control, a guarantee or
// economic dependence. Lone borrowers and loans in default count.
MATCH (party:RiskgraphParty) WHERE party.connected_group IS NOT NULL
OPTIONAL MATCH (party)-[:BORROWED]->(loan:RiskgraphLoan) WHERE loan.status IS NOT NULL
WITH party, count(loan) AS loans,
     sum(CASE WHEN loan.status = 'default' THEN loan.balance END) AS in_default
ORDER BY party.balance DESC, party.id
RETURN party.connected_group AS group,
       collect(CASE WHEN loans > 0 THEN party.id END)[..10] AS largest_members,
       count(party) AS parties, sum(loans) AS loans, sum(party.balance) AS exposure,
       sum(in_default) AS exposure_in_default, round(max(party.pd), 4) AS highest_pd
ORDER BY exposure DESC, group
LIMIT 25
