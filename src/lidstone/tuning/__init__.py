"""Fits the head, the interactions and the estimate to a sample's leave-one-out evidence."""
