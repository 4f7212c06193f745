// For each of $columns, which hold a value for every party, the weighted sum over each party's
// neighbours. The ties are those of a snapshot as of some date, and arrive as parallel lists.
//
// $starts     the ties of party v are $starts[v] to $starts[v + 1] - 1
// $neighbour  the party at the other end of each tie
// $weight     what that neighbour counts for
RETURN [values IN $columns |
  [party IN range(0, size($starts) - 2) |
    reduce(total = 0.0, tie IN range($starts[party], $starts[party + 1] - 1) |
      total + $weight[tie] * values[$neighbour[tie]])]
] AS found
