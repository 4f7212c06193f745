// Project a network of similar loans. Nodes are positions among the loans, in order of id.
// The rows come sorted and are read by one thread, since Louvain's result depends on their order.
UNWIND range(0, size($source) - 1) AS i
RETURN gds.graph.project(
  $graph, $source[i], $target[i], {}, {undirectedRelationshipTypes: ['*'], readConcurrency: 1}
) AS projected
