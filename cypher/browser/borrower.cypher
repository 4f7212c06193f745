// What does this borrower owe, and why is it scored so?
// Draws it with its loans, newest first. The table has each loan's position, score and reasons.
// Put the id of a party or a loan, in quotes, in place of null.
// Without one it takes the borrower with the highest pd.
WITH null AS chosen
OPTIONAL MATCH (named:RiskgraphLoan {id: chosen})
OPTIONAL MATCH (party:RiskgraphParty)
WHERE party.id IN [chosen, named.borrower] OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH chosen, party ORDER BY party.id = chosen DESC, party.pd DESC, party.id LIMIT 1
WITH chosen, party, COLLECT {
  MATCH path = (party)-[:BORROWED]->(loan:RiskgraphLoan)
  RETURN {loan: loan, path: path} ORDER BY loan.opened DESC, loan.id
} AS rows
WITH *, rows[..50] AS shown
WITH *, COLLECT { UNWIND shown AS each UNWIND nodes(each.path) + relationships(each.path) AS part
                  RETURN DISTINCT part } AS parts
UNWIND CASE WHEN party IS NULL AND chosen IS NOT NULL THEN [null]
            ELSE range(1, size(shown)) END AS n
WITH *, shown[n - 1] AS row
RETURN coalesce(n + ' of ' + size(rows), 'Unknown id') AS rank, party.id AS borrower,
       row.loan.id AS loan, row.loan.balance AS exposure,
       CASE WHEN n > 0 THEN coalesce(row.loan.status, 'closed') END AS status,
       row.loan.days_past_due AS days_past_due, toString(row.loan.default_date) AS defaulted,
       round(row.loan.pd, 4) AS pd, row.loan.grade AS grade, row.loan.reasons AS reasons,
       CASE WHEN n = size(shown) THEN parts END AS drawing
