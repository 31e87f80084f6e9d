"""Training, updating, forgetting and merging.

Each works out a new model, or a `Change` to one. Only the `Learner` puts that into effect.
"""
