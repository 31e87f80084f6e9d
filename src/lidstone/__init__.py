"""Naive Bayes for text and tables: fast, calibrated and explainable."""
