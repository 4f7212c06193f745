// What does this borrower owe, and why is it scored so?
// Draws it with its loans, newest first. The table has each loan's position, score and reasons.
// Put an id, in quotes, in place of null. Without one it takes the borrower with the highest pd.
WITH null AS chosen
MATCH (party:RiskgraphParty) WHERE party.id = chosen OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH party ORDER BY party.pd DESC, party.id LIMIT 1
MATCH path = (party)-[:BORROWED]->(loan:RiskgraphLoan)
WITH * ORDER BY loan.opened DESC, loan.id LIMIT 100
RETURN party.id AS borrower, loan.id AS loan, loan.balance AS exposure,
       coalesce(loan.status, 'closed') AS status, loan.days_past_due AS days_past_due,
       toString(loan.default_date) AS defaulted, round(loan.pd, 4) AS pd, loan.grade AS grade,
       loan.reasons AS reasons, path
