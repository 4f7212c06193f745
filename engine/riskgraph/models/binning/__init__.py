"""Splitting each feature into bins, which the models use as sub-features."""
