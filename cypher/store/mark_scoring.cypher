// Note that ties may have scores from now on, and say whether any may have had before.
MATCH (book:RiskgraphBook)
WITH book, book.scored IS NOT NULL OR EXISTS { (:RiskgraphRun) } AS before
SET book.scored = true
RETURN before
