// What does this party's community look like?
// Draws its members, riskiest first, and the arrows between them. Members that have no arrow are
// joined by the ties that make them a community.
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
  ORDER BY member.default_date IS NULL, coalesce(member.pd, member.counterparty_pd, 0) DESC, member.id
} AS rows
WITH *, rows[..40] AS shown
UNWIND CASE WHEN party IS NULL AND chosen IS NOT NULL THEN [null] ELSE range(1, size(shown)) END AS n
WITH *, shown[n - 1] AS row
RETURN coalesce(n + ' of ' + size(rows), 'Unknown id') AS rank,
       CASE WHEN toString(party.community) = chosen THEN chosen ELSE party.id END AS about,
       party.community AS community, row.id AS party, row.name AS name, round(row.pd, 4) AS pd,
       row.grade AS grade, round(row.counterparty_pd, 4) AS counterparty_pd,
       toString(row.default_date) AS defaulted, row.balance AS exposure,
       CASE WHEN n = size(shown) THEN shown + COLLECT {
         UNWIND shown AS member
         // Of two arrows between one pair, the likelier is drawn.
         MATCH (member)-[arrow:ENDANGERS]->(other) WHERE other IN shown
           AND NOT EXISTS { (other)-[back:ENDANGERS WHERE back.chance > arrow.chance]->(member) }
         RETURN arrow AS edge
         UNION ALL
         UNWIND shown AS member
         MATCH (member)-[tie:PAID|LINKED {kept: true}]->(other) WHERE other IN shown
           AND NOT (EXISTS { (member)-[:ENDANGERS]-() } AND EXISTS { (other)-[:ENDANGERS]-() })
         RETURN tie AS edge
       } END AS drawing
