// The book's own node, if this database has a book.
MATCH (book:RiskgraphBook)
RETURN book.format AS format, book.project AS project, book.folder AS folder,
       book.revision AS revision, book.loading AS loading, book.catalog AS catalog,
       EXISTS { (:RiskgraphRows) } AS has_subjects
