// The communities of two periods that have members in common, and which of them are the same one.
// Party i was in the community $old[i] and is in $new[i]; -1 stands for none.
UNWIND range(0, size($old) - 1) AS party
WITH $old[party] AS old, $new[party] AS new, toFloat(count(*)) AS common
WITH old, sum(common) AS old_size, collect({new: new, common: common}) AS moves
UNWIND moves AS move
WITH move.new AS new, sum(move.common) AS new_size,
     collect({old: old, old_size: old_size, common: move.common}) AS moves
UNWIND moves AS move
WITH move.old AS old, new, move.common / move.old_size AS of_old, move.common / new_size AS of_new,
     move.common / (move.old_size + new_size - move.common) AS overlap
WHERE old >= 0 AND new >= 0
WITH * ORDER BY overlap DESC, old, new
WITH collect({old: old, new: new, of_old: of_old, of_new: of_new, overlap: overlap}) AS pairs
// Pairs that overlap enough, or of which one holds most of the other, are matched closest first.
CALL (pairs) {
  UNWIND range(0, size(pairs) - 1) AS place
  WITH place, pairs[place] AS pair
  WHERE pair.overlap >= $least_overlap OR
        (pair.of_old > 0.5 OR pair.of_new > 0.5) AND
        pair.of_old > $splinter AND pair.of_new > $splinter
  // Nearly every match is the first choice of both sides, and those need no search.
  WITH pair.old AS old, min(place) AS choice, collect(place) AS places
  UNWIND places AS place
  WITH pairs[place].new AS new, min(place) AS first,
       collect(place) AS places, collect(choice) AS choices
  WITH places, CASE WHEN first IN choices THEN first END AS agreed
  UNWIND places AS place
  WITH pairs[place].old AS old, min(CASE WHEN place = agreed THEN place END) AS agreed,
       collect(CASE WHEN agreed IS NULL THEN place END) AS open
  UNWIND CASE WHEN agreed IS NULL THEN open ELSE [agreed] END AS place
  WITH place, agreed ORDER BY place
  WITH collect(agreed) AS agreed, collect(CASE WHEN agreed IS NULL THEN place END) AS open
  RETURN agreed + reduce(taken = [], place IN open |
    CASE WHEN any(other IN taken WHERE pairs[other].old = pairs[place].old
                                    OR pairs[other].new = pairs[place].new)
         THEN taken ELSE taken + place END) AS matched
}
RETURN [pair IN pairs | pair.old] AS old, [pair IN pairs | pair.new] AS new,
       [pair IN pairs | pair.of_old] AS of_old, [pair IN pairs | pair.of_new] AS of_new,
       [pair IN pairs | pair.overlap] AS overlap, matched
