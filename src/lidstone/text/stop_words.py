"""The list that `stop_words="english"` stands for. Negations are not in it: they carry meaning."""

ENGLISH = tuple(
    """
    a about after again all also am an and any are as at be because been before being between both
    by can could did do does doing during each for from had has have having he her here hers herself
    him himself his how i if in into is it its itself just me my myself of on once or other our ours
    ourselves own same she should so some such than that the their theirs them themselves then there
    these they this those through to until was we were what when where which while who whom why will
    with would you your yours yourself yourselves
    """.split()  # noqa: SIM905
)
