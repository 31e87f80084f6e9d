"""The likelihoods of text. Tokens and their counts come from `lidstone.text`."""
