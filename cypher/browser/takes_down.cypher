// Whom would this party take down?
// Draws the likeliest chain of up to three arrows to each party that its failure today would reach.
// `chance` is that chain's alone, so it is a floor: `riskgraph stress` adds all chains together.
// Put the id of a party or a loan, in quotes, in place of null.
// Without one it takes the borrower with the highest pd.
WITH null AS chosen
OPTIONAL MATCH (named:RiskgraphLoan {id: chosen})
OPTIONAL MATCH (party:RiskgraphParty)
WHERE party.id IN [chosen, named.borrower] OR (chosen IS NULL AND party.pd IS NOT NULL)
WITH chosen, party ORDER BY party.id = chosen DESC, party.pd DESC, party.id LIMIT 1
WITH chosen, party, COLLECT {
  MATCH path = (party)-[arrows:ENDANGERS]->{1,3}(victim:RiskgraphParty) WHERE victim <> party
  WITH victim, path, reduce(chance = 1.0, arrow IN arrows | chance * arrow.chance) AS chance
  WHERE chance >= 0.01
  WITH victim, path, chance ORDER BY chance DESC, length(path)
  WITH victim, max(chance) AS chance, collect(path)[0] AS path
  RETURN {victim: victim, chance: chance, path: path} ORDER BY chance DESC, victim.id
} AS rows
WITH *, rows[..25] AS shown
WITH *, COLLECT { UNWIND shown AS each UNWIND nodes(each.path) + relationships(each.path) AS part
                  RETURN DISTINCT part } AS parts
UNWIND CASE WHEN party IS NULL AND chosen IS NOT NULL THEN [null]
            ELSE range(1, size(shown)) END AS n
WITH *, shown[n - 1] AS row
OPTIONAL MATCH (loan:RiskgraphLoan)<-[:BORROWED]-(:RiskgraphParty {id: row.victim.id})
WHERE loan.pd IS NOT NULL
WITH n, party, row, coalesce(n + ' of ' + size(rows), 'Unknown id') AS rank,
     CASE WHEN n = size(shown) THEN parts END AS drawing,
     sum(loan.balance) AS exposure
ORDER BY n
RETURN rank, party.id AS failing, row.victim.id AS party, row.victim.name AS name,
       round(row.chance, 3) AS chance, length(row.path) AS steps, round(exposure, 2) AS exposure,
       drawing
