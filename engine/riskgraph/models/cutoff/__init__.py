"""The cutoff between accept and reject, learned with the loans that are still running."""
