// Project the undirected edges that communities are made of. Nodes are positions in a snapshot.
// The rows come sorted and are read by one thread, since Leiden's result depends on their order.
UNWIND range(0, size($source) - 1) AS i
RETURN gds.graph.project(
  $graph, $source[i], $target[i],
  {relationshipProperties: {weight: $weight[i]}},
  {undirectedRelationshipTypes: ['*'], readConcurrency: 1}
) AS projected
