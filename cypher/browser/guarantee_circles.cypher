// Who guarantees whom in a circle?
// Draws each circle of two to six guarantees in force. Such guarantees are worth little, since
// their givers fail together. Circles with members in default come first, then the largest.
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
WITH path, collect(party.id) AS members, count(party.default_date) AS in_default,
     sum(party.balance) AS exposure, max(party.pd) AS pd
WITH members, in_default, exposure, pd, collect(path)[0] AS path
ORDER BY in_default DESC, exposure DESC, size(members) DESC, members
WITH collect({members: members, in_default: in_default, exposure: exposure, pd: pd, path: path})
     AS circles
// Parties who all guarantee each other make many circles. Of the first 1,000, the widest stay.
WITH [circle IN circles[..1000] WHERE none(other IN circles[..1000]
        WHERE size(other.members) > size(circle.members)
          AND all(id IN circle.members WHERE id IN other.members))] + circles[1000..] AS rows
WITH rows, rows[..25] AS shown
WITH *, COLLECT { UNWIND shown AS each UNWIND nodes(each.path) + relationships(each.path) AS part
                  RETURN DISTINCT part } AS parts
UNWIND range(1, size(shown)) AS n
WITH *, shown[n - 1] AS row
RETURN n + ' of ' + size(rows) AS rank, row.members AS members, row.in_default AS in_default,
       round(row.exposure, 2) AS exposure, round(row.pd, 4) AS highest_pd,
       CASE WHEN n = size(shown) THEN parts END AS drawing
