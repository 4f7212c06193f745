// If these parties failed today, who would follow within the horizon?
// The cascade over the stored ties, with the probabilities that `riskgraph score` left on them.
// `chance` adds up all chains of up to four ties that never turn straight back. It is exact where
// ties form no loop, and runs a little high where they do; `riskgraph stress` corrects for that.
// In Browser, first run  :param failing => ['F0001', 'F0002']
MATCH (first:RiskgraphParty) WHERE first.id IN $failing
MATCH (first)-[ties:PAID|LINKED*0..3]-(near:RiskgraphParty)
WHERE all(tie IN ties WHERE tie.probability > 0 OR tie.reverse_probability > 0)
// With DISTINCT, Neo4j 5.26 gives a party once for each failing one that reaches it.
WITH near, count(*) AS ways
// A tie has a probability for each direction, and several ties may join one pair.
MATCH (near)-[tie:PAID|LINKED]-(other:RiskgraphParty)
WITH near.id AS source, other.id AS target,
     CASE WHEN startNode(tie) = near THEN tie.probability ELSE tie.reverse_probability END AS chance
WHERE chance > 0 AND target <> source AND NOT target IN $failing
WITH source, target, collect(chance) AS chances
WITH collect({source: source, target: target,
              chance: 1 - reduce(held = 1.0, chance IN chances | held * (1 - chance))}) AS edges
// An edge is fed by those into its source, except the one that comes back from its target.
CALL (edges) {
  UNWIND range(0, size(edges) - 1) AS i
  UNWIND [[edges[i].target, i, null], [edges[i].source, null, i]] AS side
  WITH side[0] AS party, collect(side[1]) AS inward, collect(side[2]) AS outward
  UNWIND outward AS i
  WITH i, [j IN inward WHERE edges[j].source <> edges[i].target] AS feeding ORDER BY i
  RETURN collect(feeding) AS feeders
}
// `spared` is each edge's chance of not bringing its target down. A sweep lengthens chains by one.
CALL (edges, feeders) {
  WITH reduce(spared = [edge IN edges | 1.0], sweep IN range(1, 4) |
    [i IN range(0, size(edges) - 1) | 1 - edges[i].chance *
      CASE WHEN edges[i].source IN $failing THEN 1
           ELSE 1 - reduce(stands = 1.0, j IN feeders[i] | stands * spared[j]) END]) AS last
  UNWIND range(0, size(edges) - 1) AS i
  RETURN edges[i].target AS party, collect(last[i]) AS spared
}
WITH party, round(1 - reduce(stands = 1.0, each IN spared | stands * each), 6) AS chance
WHERE chance > 0
RETURN party, chance
ORDER BY chance DESC, party
