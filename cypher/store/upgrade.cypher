// Raise the book's format. The tables that have $moved hold nothing of an unfinished load, so they
// leave its journal.
MATCH (book:RiskgraphBook)
SET book.format = $format, book.catalog = $catalog
WITH book
MATCH (page:RiskgraphJournal WHERE page.table IN $moved)
DETACH DELETE page
