// Bring the scores of the ties from some parties up to date. A tie's place in the lists of scores
// is $places[source][target][sort], where the sort is 'PAID', or 'LINKED ' and the link's kind.
// One without a place loses its scores, as does a link that is not in force on $day.
UNWIND $sources AS id
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
WITH source, $places[id] AS places
MATCH (source)-[tie:PAID|LINKED]->(target:RiskgraphParty)
WITH tie, places[target.id][CASE WHEN tie:PAID THEN 'PAID'
                                 WHEN tie.since > $day OR tie.ended <= $day THEN ''
                                 ELSE 'LINKED ' + tie.kind END] AS i
WHERE CASE
  WHEN CASE WHEN tie.probability IS NULL THEN i IS NULL
            ELSE tie.probability = $probability[i] AND tie.kept = $kept[i]
              AND tie.reverse_probability = $reverse_probability[i]
              AND coalesce(tie.stability, -1) = coalesce($stability[i], -1) END THEN false
  // It differs, and is written unless it is the user's own.
  WHEN tie:PAID THEN tie.dates IS NOT NULL
  ELSE tie.table IS NOT NULL END
SET tie += {probability: $probability[i], reverse_probability: $reverse_probability[i],
            stability: $stability[i], kept: $kept[i]}
RETURN count(*) AS changed
