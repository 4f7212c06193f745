// Who endangers this borrower?
// Draws the counterparties whose failure could bring it down. `chance` is the chance of that, were
// one to fail today. They are ranked by their `share` of its pd, as `riskgraph explain` splits it.
// Put the id of a party or a loan, in quotes, in place of null.
// Without one it takes the borrower with most contagion.
WITH null AS chosen
OPTIONAL MATCH (named:RiskgraphLoan {id: chosen})
OPTIONAL MATCH (party:RiskgraphParty)
WHERE party.id IN [chosen, named.borrower] OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH chosen, party ORDER BY party.id = chosen DESC, party.contagion DESC, party.id LIMIT 1
WITH chosen, party, COLLECT {
  MATCH path = (other:RiskgraphParty)-[arrow:ENDANGERS]->(party)
  RETURN {other: other, arrow: arrow, path: path}
  ORDER BY arrow.share DESC, arrow.chance DESC, other.id
} AS rows
WITH *, rows[..25] AS shown
WITH *, COLLECT { UNWIND shown AS each UNWIND nodes(each.path) + relationships(each.path) AS part
                  RETURN DISTINCT part } AS parts
UNWIND CASE WHEN party IS NULL AND chosen IS NOT NULL THEN [null]
            ELSE range(1, size(shown)) END AS n
WITH *, shown[n - 1] AS row
RETURN coalesce(n + ' of ' + size(rows), 'Unknown id') AS rank, party.id AS borrower,
       row.other.id AS counterparty, row.other.name AS name, row.arrow.relation AS relation,
       row.arrow.share AS share, row.arrow.chance AS chance,
       round(row.other.counterparty_pd, 4) AS counterparty_pd,
       toString(row.other.default_date) AS defaulted,
       CASE WHEN n = size(shown) THEN parts END AS drawing
