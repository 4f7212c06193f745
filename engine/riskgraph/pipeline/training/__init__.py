"""Training: sample the loans, screen and select features, test, and refit."""
