"""From a file's bytes to cells, and from cells to numbers, dates and labels."""
