"""Which columns a model may use: ids, leaks, and groups that fail validation."""
