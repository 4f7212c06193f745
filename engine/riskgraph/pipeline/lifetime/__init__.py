"""Lifetime pds, IFRS 9 stages and expected credit losses of the open loans."""
