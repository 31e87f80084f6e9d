"""Text on its way to counts: characters are folded, cut into tokens, numbered and tallied."""
