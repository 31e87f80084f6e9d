"""The constants of tuning, each with its reason. Smoothing constants are beside their formulas."""

# The sample. A head has at most a few hundred numbers, which more rows than this barely improve.
TABLE_ROWS = 20_000
TEXT_ROWS = 6000  # text alone has only a dozen weights
POOL_ROWS = 30_000  # texts among which the near copies of those are sought
TEXT_BYTES, LONG_TEXT_ROWS = 8 << 20, 5000  # long texts say more each, and cost more: the fewest
EVIDENCE_CELLS = 24_000_000  # rows × classes × terms: about 100 MB
SCORE_CELLS = 3_000_000  # rows × classes of held-out scores, if the classes are very many
CHECK_ROWS = 2000  # enough to check a plan or to estimate, but not to tune
ALPHA_ROWS = 5000  # enough to choose one number

# Cross-validation of the whole search.
FOLDS, SEARCH_FOLDS = 5, 4  # the second for a table's search, which is dear
SPARE_ROWS = 16_000  # from here, a head is as good without a fifth of them
HELD_OUT_ROWS = 3600  # folds are run until so many were held out: accuracy to about ±1 point
ROWS_A_WEIGHT = 150  # with fewer, held-out rows that stay counted flatter noise by over 0.7 points
THREADED_CELLS = 60_000  # of evidence, and bytes of text. With fewer, threads mostly wait
STAGE_PRECISION, SUM_PRECISION = 2.0, 4.0  # in stacking: of each stage's share, and of their sum

LATER = 0.2  # the share of the rows that the estimate comes from, if they have an order
MOST_MATES = 10  # a group counts as one row, but as no less than a tenth of its rows

# The prior on the weights. Each view's default and pooling are stated in its family.
FEW_TEXTS = 50  # in a class: with fewer, text weights are held closer to their defaults
TINY_CLASS = 10  # rows: while a class has fewer, text views may not cancel each other
VECTORS_A_CLASS = 5  # on average: with fewer, a model of vectors keeps its default weights
MOST_FREE = 256  # terms with a weight of their own; Newton's method is cubic in their number

# The search for interactions.
ROWS_A_CLASS = 6  # with fewer, no table of two columns can be filled
MOST_BINS = 16  # of a column in a cross, so that a pair has 256 cells
ROUNDS, ADDED_A_ROUND = 5, 32  # refitting between rounds stops overlapping crosses from piling up
MOST_CROSSES = 160
PROMISING = 0.5  # the z from which a cross is tested again in the next round
CROSS_CELLS = 48_000_000  # rows × classes × crosses: about 200 MB
SCREENING_WORK = 60_000_000  # candidates × rows, in one round: a fraction of a second
MOST_GROWN = 1000  # candidates of three or four columns, each of which costs several pairs

# Runs of characters.
SHORT_TEXT = 200  # bytes in a row, on average. Longer texts gain nothing that is worth the time
FEWEST_FOR_CHARACTERS, CHARACTER_ROWS, CHARACTER_CLASSES = 40, 1000, 20  # to decide from
CHARACTER_GAIN = 0.003  # the share of the log loss that they must save, at so many rows

# Correlated numbers.
MOST_CORRELATED = 512  # columns: the cost is their square
LEAST_CORRELATION = 0.3  # within classes, of the two most alike
CORRELATED_GAIN, CORRELATED_NATS = 0.02, 3.0  # the held-out log loss to save: a share, and more

# Unlabelled rows.
UNLABELLED_ROWS = 10_000  # that the rounds of EM see. The last round's labels go to all
SUREST = (0.3, 0.6, 0.8)  # round by round, the share of each class's rows that is learned
UNLABELLED_WEIGHT = 0.2  # of such a row, beside a labelled one
UNLABELLED_GAIN, UNLABELLED_NATS = 0.005, 1.5  # the held-out log loss to save: a share, and more
HARDER = 3.0  # standard errors by which labelled rows are less sure, if they were picked as hard

# Several labels.
LABEL_ROWS, LABEL_CELLS = 12_000, 16_000_000  # the sample's rows, and its rows × labels × terms
LABEL_FOLDS = 10
LABEL_POOLING = 0.7  # the prior precision with which a label's weights are the shared ones

# Updates.
WINDOW, MOST_WINDOW = 8, 512  # the head moves once an eighth of the rows have changed, or so many
MOSTLY_UNTAUGHT = 0.7  # the share of the rows from which stand-ins are used; growth leaves half
TYPICAL_PULL = 10.0  # the prior precision with which a text's head is then taken to be typical
CHARACTER_PULL = 10.0  # times that, for the weights of runs of characters
DRAWN_CORRELATION = 0.95  # about the most that rows drawn from crosses of 16 bins can show
CANDIDATE_ROWS = 50  # before this, the columns cannot be cut into bins
MOST_CANDIDATES, CANDIDATE_CELLS = 1600, 1_500_000  # crosses, and their cells × classes: 12 MB
MOST_LEARNING = 480  # terms that go on learning, candidates included
REPLAY_ROWS, REPLAY_WORK = 8000, 120_000_000  # rows, and swaps × crosses: a fraction of a second

# Missing cells.
SURROGATES, SURROGATE_CORRELATION = 8, 0.8  # weaker ones leave the weights little to cancel

# The discriminative pass of refine=True.
REFINE_ROWS = 200_000
REFINE_CELLS = 32_000_000  # features × classes, and also rows × classes
EPOCHS, RATE, DAMPING = 4, 0.15, 0.1  # of AdaGrad: it stops early, as its only regularisation
