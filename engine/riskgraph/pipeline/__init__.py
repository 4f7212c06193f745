"""From the book as of a date to scores: features, the saved model and the scorer."""
