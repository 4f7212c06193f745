// The scores of the ties from a page of parties, and their arrows, as parallel lists.
// A link in force on $day is listed even without scores. Any other should have none, and if it has,
// is listed with a probability of -1. A PAID without dates, a LINKED without a table and an arrow
// without a chance are the user's own.
MATCH (source:RiskgraphParty)
USING INDEX source:RiskgraphParty(id)
WHERE source.id > $after
WITH source ORDER BY source.id LIMIT $size
WITH max(source.id) AS last, collect(source) AS sources
CALL (sources) {
  UNWIND sources AS source
  WITH source, source.id AS id
  MATCH (source)-[tie:PAID|LINKED]->(target:RiskgraphParty)
  WHERE CASE WHEN tie:PAID THEN tie.probability IS NOT NULL AND tie.dates IS NOT NULL
             ELSE tie.table IS NOT NULL END
  WITH id, target, tie, tie:LINKED AND (tie.since > $day OR tie.ended <= $day) AS lapsed
  WHERE tie.probability IS NOT NULL OR NOT coalesce(lapsed, false)
  RETURN {
    source: collect(id), target: collect(target.id), payment: collect(tie:PAID),
    kind: collect(CASE WHEN tie:PAID THEN '' ELSE tie.kind END),
    probability: collect(CASE WHEN lapsed THEN -1 ELSE coalesce(tie.probability, NaN) END),
    reverse_probability: collect(coalesce(tie.reverse_probability, NaN)),
    stability: collect(coalesce(tie.stability, NaN)), kept: collect(coalesce(tie.kept, NaN))
  } AS ties
}
CALL (sources) {
  UNWIND sources AS source
  WITH source, source.id AS id
  MATCH (source)-[arrow:ENDANGERS WHERE arrow.chance IS NOT NULL]->(target:RiskgraphParty)
  RETURN {
    source: collect(id), target: collect(target.id), chance: collect(arrow.chance),
    share: collect(coalesce(arrow.share, NaN)), relation: collect(coalesce(arrow.relation, ''))
  } AS arrows
}
RETURN last, ties, arrows
