"""A fitted model as values (plan, counts, head and estimate), and the answers that they give."""
