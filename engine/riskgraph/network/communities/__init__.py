"""Communities: Leiden in GDS, their stability, and their history."""
