"""One replicate, through the product's own selection, score, estimate and balance check."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hdps_duck.methods.sharing import shared_scores
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import PRIMARY, Study
from hdps_duck.tables import FittedSample
from hdps_duck.topics.balance.differences import balance_table
from hdps_duck.topics.balance.tables import balance_test_table, balance_verdict
from hdps_duck.topics.estimates.tables import selected_count
from validation.defaults.cases import Case, Truth


def replicate_rows(
    case: Case, truth: Truth, study: Study, size: int, seed: list[int]
) -> Iterator[dict[str, Any]]:
    """A row for each analysis. A fixed k above a quarter of the smaller arm is not tried."""
    generator = truth.generator
    replicate = generator.draw(round(size / case.target_share), np.random.default_rng(seed))
    sample = replicate.sample
    with shared_scores():
        fits = [
            analyse(sample, name, Analysis(**changes))
            for name, changes in ({PRIMARY: {}} | case.analyses).items()
            if changes.get("k", 0) <= size / 4
        ]
    fitted = FittedSample(sample, fits, study)
    balance, tests = fitted.once(balance_table), fitted.once(balance_test_table)
    weights, largest = fitted.weights, balance["smd"].abs().groupby(balance["analysis"]).max()
    for fit in fits:
        ratio = next(each for each in fit.effects if each.measure in ("hazard_ratio", "risk_ratio"))
        row = {
            "analysis": fit.name,
            "k": selected_count(fit),
            "error": float(np.log(ratio.estimate / generator.truth(replicate, fit)[ratio.measure, None])),
            "balance": balance_verdict(tests, fit.name),
        }
        if fit.name in weights:
            whole, recorded = (
                _log_ratio(risk[replicate.rows], sample.treated, weights[fit.name])
                for risk in (truth.risk, truth.recorded_risk)
            )
            row |= {"hidden": whole - recorded, "recorded": recorded, "largest_smd": largest[fit.name]}
        own = tests[tests["analysis"] == fit.name]
        for test in own.iloc[np.argsort(own["value"] - own["limit"])].itertuples():
            row |= {test.test: test.value, f"{test.test}_limit": test.limit}
        yield row


def _log_ratio(risk: Floats, treated: Bools, weights: Floats) -> float:
    """How the arms' weighted risks would differ if treatment did nothing."""
    target, comparator = (np.average(risk, weights=weights * arm) for arm in (treated, ~treated))
    return float(np.log(target / comparator))
