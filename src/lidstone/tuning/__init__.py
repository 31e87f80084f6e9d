"""Fits the head, the interactions and the estimate to leave-one-out evidence on a bounded sample."""
