"""A model at work: kept in memory by `store`, and reached through `http` and `spamd`."""
