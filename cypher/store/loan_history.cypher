// One loan's score in each run that has it, by as-of date and then by when it was published.
MATCH (run:RiskgraphRun) WHERE run.as_of <= $until
WITH run, run.loan_id AS ids
WITH run, [i IN range(0, size(ids) - 1) WHERE ids[i] = $id][0] AS place
WHERE place IS NOT NULL
RETURN toString(run.as_of) AS as_of, run.pd[place] AS pd, run.grade[place] AS grade,
       run.model AS model
ORDER BY as_of, run.sequence
