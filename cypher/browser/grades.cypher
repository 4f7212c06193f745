// How is the book spread over the grades?
// A row for each grade of the current scores, safest first, and one for the loans in default.
MATCH (run:RiskgraphRun {current: true})
MATCH (loan:RiskgraphLoan) WHERE loan.status IS NOT NULL
WITH run, loan, loan.status = 'default' AS defaulted
RETURN CASE WHEN defaulted THEN 'default' ELSE coalesce(loan.grade, 'not scored') END AS grade,
       count(loan) AS loans, round(avg(CASE WHEN defaulted THEN 1 ELSE loan.pd END), 5) AS mean_pd,
       sum(loan.balance) AS exposure,
       count(CASE WHEN loan.decision = 'reject' AND NOT defaulted THEN 1 END) AS rejected,
       toString(run.as_of) AS as_of, run.model AS model
ORDER BY mean_pd
