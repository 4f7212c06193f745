# Neo4j with Graph Data Science, at the versions of the private server. The image's own
# NEO4J_PLUGINS would fetch the newest GDS at every start, and start without it if that failed.
FROM neo4j:5.26.30-community
ADD --chown=neo4j:neo4j --chmod=644 \
    https://graphdatascience.ninja/neo4j-graph-data-science-2.13.9.jar /var/lib/neo4j/plugins/
