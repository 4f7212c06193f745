// How did this community change?
// A row for each period. `stability` is its overlap with the period before, and `related` names the
// other communities of a merge or a split.
// Put the id of a party, a loan or a community, in quotes, in place of null.
// Without one it takes the community of the borrower with the highest pd.
WITH null AS chosen
OPTIONAL MATCH (named:RiskgraphLoan {id: chosen})
OPTIONAL MATCH (party:RiskgraphParty)
WHERE party.id IN [chosen, named.borrower] OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH chosen, party ORDER BY party.id = chosen DESC, party.pd DESC, party.id LIMIT 1
OPTIONAL MATCH (community:RiskgraphCommunity)
WHERE CASE WHEN party IS NULL THEN toString(community.id) = chosen
           ELSE community.id = party.community END
UNWIND CASE WHEN party IS NULL AND community IS NULL AND chosen IS NOT NULL THEN [null]
            ELSE range(0, coalesce(size(community.events), 0) - 1) END AS i
WITH *, community.stabilities[i] AS overlap
RETURN coalesce((i + 1) + ' of ' + size(community.events), 'Unknown id') AS rank,
       community.id AS community, toString(community.periods[i]) AS period,
       community.events[i] AS event, community.sizes[i] AS size,
       CASE WHEN NOT isNaN(overlap) THEN round(overlap, 2) END AS stability,
       community.related[i] AS related
