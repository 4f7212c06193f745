// For each of $columns, which hold a rank from -1 to 1 for every party, the highest among each
// party's neighbours; -2 stands for a blank. The ties arrive as in neighbour_sums.cypher.
RETURN [ranks IN $columns |
  [party IN range(0, size($starts) - 2) |
    reduce(top = -2.0, other IN $neighbour[$starts[party]..$starts[party + 1]] |
      CASE WHEN ranks[other] > top THEN ranks[other] ELSE top END)]
] AS found
