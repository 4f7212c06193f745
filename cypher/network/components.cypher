// The sets of parties that edges join, however indirectly.
CALL gds.wcc.stream($graph, {logProgress: false})
YIELD nodeId, componentId
RETURN collect(nodeId) AS party, collect(componentId) AS value
