// Make the relationships of pairs that have none. Pair i has the payments from $edges[i] up to
// $edges[i + 1]; its ends are positions in $parties, and its days positions in $calendar.
// Neo4j may give an element id in $nodes to another node once its own is deleted, hence the check.
UNWIND range(0, size($parties) - 1) AS i
OPTIONAL MATCH (party WHERE elementId(party) = $nodes[i] AND party.id = $parties[i])
WITH collect([party]) AS parties
UNWIND range(0, size($payers) - 1) AS i
WITH parties[$payers[i]][0] AS payer, parties[$payees[i]][0] AS payee,
     $edges[i] AS first, $edges[i + 1] AS next
CREATE (payer)-[paid:PAID {
  dates: [day IN $days[first..next] | $calendar[day]],
  amounts: $amounts[first..next]
}]->(payee)
FOREACH (array IN [array IN $optional
                   WHERE any(value IN array.values[first..next] WHERE value <> array.blank)] |
  SET paid[array.name] = array.values[first..next])
