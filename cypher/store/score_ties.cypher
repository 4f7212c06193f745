// Give ties the scores in the parallel lists of $new, whose ends are positions in its `parties`.
// A null removes a score. A link that is not in force on $day gets none.
// A PAID without dates and a LINKED without a table are the user's own.
UNWIND $new.parties AS id
OPTIONAL MATCH (party:RiskgraphParty {id: id})
USING INDEX party:RiskgraphParty(id)
WITH collect([party]) AS parties
UNWIND range(0, size($new.source) - 1) AS i
WITH i, parties[$new.source[i]][0] AS source, parties[$new.target[i]][0] AS target
MATCH (source)-[tie:PAID|LINKED]->(target)
WHERE CASE WHEN $new.payment[i] THEN tie:PAID AND tie.dates IS NOT NULL
           ELSE tie:LINKED AND tie.table IS NOT NULL AND tie.kind = $new.kind[i] END
WITH tie, CASE WHEN tie:LINKED AND (tie.since > $day OR tie.ended <= $day) THEN null ELSE i END AS i
SET tie += {probability: $new.probability[i], reverse_probability: $new.reverse_probability[i],
            stability: $new.stability[i], kept: $new.kept[i] = 1}
