// What is the exposure to each connected group?
// The groups of `riskgraph exposures`, which also says why each tie joins: control, a guarantee or
// economic dependence. Lone borrowers and loans in default count.
MATCH (party:RiskgraphParty) WHERE party.connected_group IS NOT NULL
OPTIONAL MATCH (party)-[:BORROWED]->(loan:RiskgraphLoan) WHERE loan.status IS NOT NULL
WITH party, count(loan) AS loans,
     sum(CASE WHEN loan.status = 'default' THEN loan.balance END) AS in_default
ORDER BY party.balance DESC, party.id
WITH party.connected_group AS group,
     {members: collect(CASE WHEN loans > 0 THEN party.id END)[..10], parties: count(party),
      loans: sum(loans), exposure: sum(party.balance), in_default: sum(in_default),
      pd: max(party.pd)} AS sums
ORDER BY sums.exposure DESC, group
WITH collect(sums {.*, group: group}) AS rows
UNWIND range(1, size(rows[..25])) AS n
WITH n, size(rows) AS total, rows[n - 1] AS row
RETURN n + ' of ' + total AS rank, row.group AS group, row.members AS largest_members,
       row.parties AS parties, row.loans AS loans, round(row.exposure, 2) AS exposure,
       round(row.in_default, 2) AS exposure_in_default, round(row.pd, 4) AS highest_pd
