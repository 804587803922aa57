"""What each design forbids, worked out apart from the rules, for four doses and a target of 0.3.

`counts` has each dose's toxicities, known outcomes and patients. A pending patient is taken as
spared wherever the design counts them, which forbids the least.
"""

import numpy as np
from scipy.special import betainc

TARGET, DEESCALATION = 0.3, 0.35851946
SKELETON = [0.1, 0.2, 0.3, 0.45]
SETTINGS = {"crm": {"skeleton": SKELETON}, "tite_crm": {"skeleton": SKELETON}}


def _sizes(rule, counts):
    return [(y, treated if rule.startswith("tite") else known) for y, known, treated in counts]


def lowest_too_toxic(rule, counts):
    """The position of the lowest dose that must not be given or selected."""
    for dose, (y, n) in enumerate(_sizes(rule, counts)):
        likely = 1 - betainc(1 + y, 1 + n - y, TARGET) > 0.95
        if rule == "three_plus_three":
            likely = y >= 2
        if likely and "crm" not in rule and (n >= 3 or not rule.endswith("boin")):
            return dose
    return len(counts)


def must_suspend(rule, counts, dose):
    """TITE-BOIN waits while the lowest dose calls for going down and anyone there is pending."""
    y, known, treated = counts[0]
    return rule == "tite_boin" and dose == 0 and known < treated and y > DEESCALATION * treated


def would_leave(rule, counts, dose):
    """Whether the rule goes down from this dose, which is not the lowest."""
    y, n = np.array(_sizes(rule, counts)).T
    if "crm" in rule:
        beta = np.linspace(-6, 3, 901)
        rates = np.array(SKELETON) ** np.exp(beta)[:, None]
        density = np.exp(-(beta**2) / 2.68) * (rates**y * (1 - rates) ** (n - y)).prod(axis=1)
        estimates = np.array(SKELETON) ** np.exp(np.average(beta, weights=density))
        return np.abs(estimates - TARGET).argmin() < dose
    if rule == "three_plus_three":
        return y[dose] >= 2
    return y[dose] > DEESCALATION * n[dose]
