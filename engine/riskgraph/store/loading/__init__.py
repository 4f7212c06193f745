"""A load: read the files that changed, plan the changes, and write them."""
