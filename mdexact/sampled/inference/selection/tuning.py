"""The constants of the default search, each with its reason. docs/inference.md has the method."""

SHORT_LAGS = 2
"""Lags that whiten the series for the first scan. Most of a series' memory lies within them."""
SPARE_LAGS = 2
"""Lags kept beyond the last that shows: what drives a source must be given one or two steps
further back when that source's own lags are tested."""
HORIZON = 64
"""Lags scanned at first. This covers a low-pass link at a twentieth of the Nyquist frequency."""
SCAN_LEVEL = 0.05
"""The chance that a scan extends the lags for nothing. That costs time and rows, not the level."""
SLOW = 0.9
"""A series is slow if its autocorrelation exceeds this over all the lags in use."""
MOST_LAGS = 200
"""The most that are chosen unasked."""
ROWS_A_LAG = 8
"""Rows for each lag that is scanned. With fewer, far correlations are not nearly normal."""

BLOCKS = (4, 8, 16, 32)
"""Widths of the means over lags. One of them matches any smooth response to a factor of 2."""
BLOCK_SHARE = 0.1
"""Their share of a test's level. A smooth link is far stronger in a block than in a single lag,
so a small share finds it, and costs other links little."""
PRIOR_LINKS, LEARNT_SHARE = 2, 0.8
"""The shares lean towards the delays seen at other pairs (after Ignatiadis et al., 2016). The fixed
ones count as so many links, and keep a fifth of the level for a link unlike the rest."""

PENALTY = 5.0
"""With 2 ln(nodes), the penalty of a present or a first lag. That is the extended BIC (Chen and
Chen, 2008), under which chance adds a term to few regressions."""
ROWS_A_TERM = 6
"""Rows for each term that a regression may select. With fewer, selection fits the noise."""
START = 4.0
"""A regression starts with the terms that beat their penalty by this much given all other terms.
Two nearly collinear parents show there, though neither shows alone."""
NEAR = 3.0
"""A present that misses its penalty by less than this may be a neighbour in some other order."""
PROXY_SHARE = 0.75
"""A present that removes this share of a node's error, half of its size, shares its neighbours."""
POOL = 20
"""Terms beyond the selected ones that a node may draw on while orders are compared."""

WINDOW = 6
"""Nodes whose orders are all compared at once. Each one more doubles the work."""
PLAUSIBLE = 0.9, 2.5
"""An order that scores within this times √rows of the best may still be the true one: the chance
difference of two imperfect fits grows so. A link that vanishes in such an order is tested there.
The second figure is for moving a node past its near copy, which the score can hardly judge."""
ARROW = 8.5
"""The score by which one direction must beat the other: odds of 70 to 1. It is the least at which
networks with faint links have under 2% of their arrows reversed at 1,000 rows."""
ARROW_STRENGTH, ARROW_BOOST = 2.0, 3.0
"""The weight of log(t²) in that lead, and the most by which it may multiply the plain lead. With
these, one strong and needless term is enough, so a plain collider is oriented."""
ARROW_ROWS = 1000
"""With fewer rows, ARROW rises as one over their root. So does the largest gain that can go
unseen, and it is unseen links that turn arrows round."""
