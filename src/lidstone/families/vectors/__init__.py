"""A Gaussian whose covariance all classes share: for embeddings, and for correlated numbers."""
