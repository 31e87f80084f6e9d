"""A fitted model: its plan and statistics, the scores and decisions they give, and its file."""
