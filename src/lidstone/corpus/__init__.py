"""Labelled rows wherever they are kept, and the passes that count and sample them."""
