// What an algorithm left on the nodes of a projection, as two lists: the client's own streams send
// a record for each node, which is several times slower.
CALL gds.graph.nodeProperty.stream($graph, $property, ['*'], {concurrency: 1, logProgress: false})
YIELD nodeId, propertyValue
RETURN collect(nodeId) AS party, collect(propertyValue) AS value
