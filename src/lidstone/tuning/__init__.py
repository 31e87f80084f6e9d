"""Fits the head, the interactions and the estimate to a sample's leave-one-out evidence.

Nothing here changes a model: each step returns a new one.
"""
