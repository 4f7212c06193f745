// Whose pd rose most since the run before?
// Compares the current scores with the last run as of an earlier day, whatever its model.
MATCH (now:RiskgraphRun {current: true}), (run:RiskgraphRun) WHERE run.as_of < now.as_of
WITH run ORDER BY run.as_of DESC, run.sequence DESC LIMIT 1
// A run keeps its scores as parallel lists. They are read once, here, and not for each loan.
WITH toString(run.as_of) AS since, run.loan_id AS ids, run.pd AS pds, run.grade AS grades
UNWIND range(0, size(ids) - 1) AS i
WITH since, ids[i] AS id, pds[i] AS before, grades[i] AS grade_before
MATCH (loan:RiskgraphLoan {id: id}) WHERE round(loan.pd - before, 4) > 0
WITH * ORDER BY loan.pd - before DESC, id
WITH since, collect({loan: loan, pd: before, grade: grade_before}) AS rows
UNWIND range(1, size(rows[..50])) AS n
WITH n, since, size(rows) AS total, rows[n - 1] AS before, rows[n - 1].loan AS loan
RETURN n + ' of ' + total AS rank, loan.id AS loan, loan.borrower AS borrower, since,
       round(before.pd, 4) AS pd_before, round(loan.pd, 4) AS pd, before.grade AS grade_before,
       loan.grade AS grade, loan.reasons[0] AS reason
