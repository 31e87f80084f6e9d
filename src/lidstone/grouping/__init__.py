"""Finds the rows that belong together, such as copies of a mail or the visits of one patient.

Such a row vouches for its mates. Unless they are left out together, the head learns to trust
that, and the estimate says more than new rows will give.
"""
