// Clear the mark of the load $token, and say what the book now holds. If a correction has taken
// the book's date back, scores of a later date stop being current, so that the next run's can be.
// Otherwise a run may be up to a month past the book's date.
MATCH (book:RiskgraphBook {revision: $token})
WITH book, CASE WHEN $date < book.date THEN $date ELSE $date + duration('P1M') END AS latest
SET book.loading = false, book.date = $date, book.catalog = $catalog
WITH book, latest
OPTIONAL MATCH (run:RiskgraphRun {current: true} WHERE run.as_of > latest)
SET run.current = false
RETURN book.revision AS revision
