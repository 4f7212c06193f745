// Bring the scores of the ties from some parties up to date. A tie's place in the lists of $new
// is $batch.places[source][target][sort], where the sort is 'PAID', or 'LINKED ' and the link's
// kind. One without a place loses its scores, as does a link not in force on $day.
UNWIND $batch.sources AS id
MATCH (source:RiskgraphParty {id: id})
USING INDEX source:RiskgraphParty(id)
WITH source, $batch.places[id] AS places
MATCH (source)-[tie:PAID|LINKED]->(target:RiskgraphParty)
WITH tie, places[target.id][CASE WHEN tie:PAID THEN 'PAID'
                                 WHEN tie.since > $day OR tie.ended <= $day THEN ''
                                 ELSE 'LINKED ' + tie.kind END] AS i
WHERE CASE
  WHEN CASE WHEN tie.probability IS NULL THEN i IS NULL
            ELSE tie.probability = $new.probability[i] AND tie.kept = $new.kept[i]
              AND tie.reverse_probability = $new.reverse_probability[i]
              AND coalesce(tie.stability, -1) = coalesce($new.stability[i], -1) END THEN false
  // It differs, and is written unless it is the user's own.
  WHEN tie:PAID THEN tie.dates IS NOT NULL
  ELSE tie.table IS NOT NULL END
SET tie += {probability: $new.probability[i], reverse_probability: $new.reverse_probability[i],
            stability: $new.stability[i], kept: $new.kept[i]}
RETURN count(*) AS changed
