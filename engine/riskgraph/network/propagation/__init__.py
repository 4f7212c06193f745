"""The parts of `propagate`: message passing, finding loops, and solving them."""
