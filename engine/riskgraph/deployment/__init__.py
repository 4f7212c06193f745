"""The model where loans are made: the exported file, SQL, PMML and the scoring service."""
