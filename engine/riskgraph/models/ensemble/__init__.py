"""The voting ensemble and the scorecard, and the members that they are made of."""
