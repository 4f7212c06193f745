// Who guarantees whom in a circle?
// Draws each circle of two to six guarantees in force, by the exposure of its open loans. Such
// guarantees are worth little, since their givers fail together.
// A guarantee is a link whose kind contains this word; change it if your files use another.
WITH 'guarant' AS word
MATCH (book:RiskgraphBook), (first:RiskgraphParty)
// Each circle once: from its member with the lowest id, and through no member twice.
MATCH path = (first)
  (()-[link:LINKED]->(member:RiskgraphParty)
    WHERE toLower(link.kind) CONTAINS word AND member.id >= first.id
      AND coalesce(link.since <= book.date, true) AND coalesce(link.ended > book.date, true)){2,6}
  (first)
WHERE none(i IN range(1, size(member) - 1) WHERE member[i] IN member[..i])
UNWIND member AS party
WITH path, party ORDER BY party.id
WITH path, collect(party.id) AS members, sum(party.balance) AS exposure, max(party.pd) AS pd
WITH members, max(exposure) AS exposure, max(pd) AS pd, collect(path)[0] AS path
ORDER BY exposure DESC, size(members) DESC LIMIT 1000
// Parties who all guarantee each other make many circles. Only the widest is kept.
WITH collect({members: members, exposure: exposure, pd: pd, path: path}) AS circles
UNWIND circles AS circle
WITH circle WHERE none(other IN circles WHERE size(other.members) > size(circle.members)
                                          AND all(id IN circle.members WHERE id IN other.members))
RETURN circle.members AS members, circle.exposure AS exposure, round(circle.pd, 4) AS highest_pd,
       circle.path AS path
ORDER BY exposure DESC, members
LIMIT 25
