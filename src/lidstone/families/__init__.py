"""Likelihood families: each keeps statistics for some columns and turns them into evidence."""
