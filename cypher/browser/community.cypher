// What does this party's community look like?
// Draws its members, riskiest first, each with its two likeliest arrows inside the community.
// One that lacks arrows is drawn with the ties that make it a member.
// Put the id of a party, a loan or a community, in quotes, in place of null.
// Without one it takes the community of the borrower with the highest pd.
WITH null AS chosen
OPTIONAL MATCH (named:RiskgraphLoan {id: chosen})
OPTIONAL MATCH (party:RiskgraphParty)
WHERE party.id IN [chosen, named.borrower] OR toString(party.community) = chosen
   OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH chosen, party ORDER BY party.id = chosen DESC, party.pd DESC, party.id LIMIT 1
WITH chosen, party, COLLECT {
  MATCH (member:RiskgraphParty {community: party.community})
  RETURN member
  ORDER BY member.default_date IS NULL, coalesce(member.pd, member.counterparty_pd, 0) DESC,
           member.id
} AS rows
WITH *, rows[..40] AS shown
CALL (shown) {
  UNWIND shown AS member
  MATCH (member)-[edge:ENDANGERS|PAID|LINKED]-(other)
  WHERE other IN shown AND (edge:ENDANGERS OR edge.kept)
  WITH member, edge, other ORDER BY coalesce(edge.chance, 0) DESC, other.id, type(edge)
  WITH member, collect(edge)[..2] AS strongest
  UNWIND strongest AS edge
  RETURN collect(DISTINCT edge) AS edges
}
UNWIND CASE WHEN party IS NULL AND chosen IS NOT NULL THEN [null]
            ELSE range(1, size(shown)) END AS n
WITH *, shown[n - 1] AS row
RETURN coalesce(n + ' of ' + size(rows), 'Unknown id') AS rank,
       CASE WHEN toString(party.community) = chosen THEN chosen ELSE party.id END AS about,
       party.community AS community, row.id AS party, row.name AS name, round(row.pd, 4) AS pd,
       row.grade AS grade, round(row.counterparty_pd, 4) AS counterparty_pd,
       toString(row.default_date) AS defaulted, row.balance AS exposure,
       CASE WHEN n = size(shown) THEN shown + edges END AS drawing
