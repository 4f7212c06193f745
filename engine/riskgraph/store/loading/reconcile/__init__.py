"""Reconciling what arrives with the book: a load leaves it as the records are, or is refused."""
