"""Default over the whole life of a loan: hazards, pd curves and expected credit losses."""
