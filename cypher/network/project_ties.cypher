// Project every tie of a snapshot, in its own direction, typed by its sort. Nodes are positions.
// `weight` is a link's own, and `flow` the tie's part of what leaves its source.
UNWIND range(0, size($source) - 1) AS i
RETURN gds.graph.project(
  $graph, $source[i], $target[i],
  {relationshipType: $sort[i], relationshipProperties: {weight: $weight[i], flow: $flow[i]}},
  {readConcurrency: 1}
) AS projected
