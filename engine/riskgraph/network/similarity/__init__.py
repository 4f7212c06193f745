"""Networks of similar loans, for books without ties: the factor and distance networks."""
