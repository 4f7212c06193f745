// As read_rows, in a book of format 1. It has a node for each subject, which stands for the column
// $subject. The nodes of the $skipped subjects are passed over.
MATCH (node:RiskgraphRows)
WHERE node.table = $table AND node.subject > $after AND NOT node.subject IN $skipped
WITH node ORDER BY node.table, node.subject LIMIT $size
WITH collect(node) AS nodes
RETURN nodes[-1].subject AS last,
       [node IN nodes | node.size] AS sizes,
       [name IN $names | [node IN nodes |
         CASE WHEN name = $subject THEN [_ IN range(1, node.size) | node.subject]
              ELSE node[name] END
       ]] AS columns
