"""Ties between parties: payments summed over windows, and the rule for which make an edge."""
