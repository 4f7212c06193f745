// Give each of the parties $ids its map of $values. A null removes its property.
UNWIND range(0, size($ids) - 1) AS i
MATCH (party:RiskgraphParty {id: $ids[i]})
USING INDEX party:RiskgraphParty(id)
SET party += $values[i]
// Browser colours by label, so each gets that of its risk: the higher of its two pds, so that it
// never looks safer than either. $labels has one more entry than $bounds, and then one for default.
WITH party, CASE WHEN party.pd > party.counterparty_pd THEN party.pd
                 ELSE coalesce(party.counterparty_pd, party.pd) END AS risk
WITH party, CASE WHEN party.default_date IS NOT NULL OR party.status = 'default' THEN [$labels[-1]]
                 WHEN risk IS NULL THEN []
                 ELSE [$labels[size([bound IN $bounds WHERE risk >= bound])]] END AS wanted
WHERE [label IN labels(party) WHERE label IN $labels] <> wanted
REMOVE party:RiskgraphLowRisk:RiskgraphMediumRisk:RiskgraphHighRisk:RiskgraphDefaulted
SET party:$(wanted)
