"""Reasons and referrals, as functions of saved data that need no scikit-learn."""
