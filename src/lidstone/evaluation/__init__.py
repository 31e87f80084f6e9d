"""How good a model is on labelled rows: the metrics, and the one loop that scores the rows."""
