"""The pooled tables: which sites enter each estimate, what they give together, and its calibration."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.formats import MASKED, listed
from hdps_duck.network.bundles import KEY, VERDICTS, Bundle
from hdps_duck.network.meta_analysis import Estimates, Evidence, Heterogeneity, Likelihoods, Pooled
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.numerics.profiles import Profile
from hdps_duck.report.estimates import CHECK_NAMES
from hdps_duck.tables import ANALYSIS, COUNTS, INTERVAL
from hdps_duck.topics.controls.systematic_error import fit_null
from hdps_duck.topics.controls.tables import CALIBRATED

POOLINGS = ("fixed", "random")
POOLED, WITHHELD = "pooled", "withheld: small counts"
_POWER_AND_LEVEL = 2.8016  # the standard errors that a test at 5% needs for 80% power

Row = dict[str, Any]
Key = tuple[Any, ...]  # the values of KEY, with None for no horizon


@dataclass(frozen=True)
class _Finding:
    """What one site has for one effect."""

    row: Row
    profile: Profile | None
    lack: str  # why it has nothing to pool, if so

    @property
    def failed(self) -> list[str]:
        """Power is not among them, since pooling is the remedy for a lack of it."""
        checks = {check: name for check, name in CHECK_NAMES.items() if check != "mdrr"}
        return [name for check, name in checks.items() if self.row.get(f"check_{check}") in ("fail", MASKED)]


Findings = dict[str, _Finding]  # by site


def pooled_tables(bundles: Sequence[Bundle], *, include_failed: bool) -> dict[str, pd.DataFrame]:
    limits = bundles[0].record
    tables: dict[str, list[Row]] = defaultdict(list)
    controls = _Controls(_findings(bundles, "controls"), limits.min_controls)
    for key, findings in _findings(bundles, "estimates").items():
        named = dict(zip(KEY, key, strict=True))
        statuses = {each.site: _status(findings.get(each.site), include_failed) for each in bundles}
        tables["sites"] += [named | _site_row(site, findings.get(site), statuses[site]) for site in statuses]
        sites = tuple(site for site, status in statuses.items() if status == POOLED)
        evidence, everyone = (
            _evidence([findings[site] for site in sites], named["measure"]),
            range(len(sites)),
        )
        spread = evidence.heterogeneity(everyone) if sites else Heterogeneity()
        for pooling in POOLINGS:
            pooled = _pooled(evidence, pooling, everyone)
            row = named | {"pooling": pooling} | _as_measure(pooled, named["measure"])
            row |= {"sites": len(sites), "sites_left_out": len(bundles) - len(sites)} | asdict(spread)
            row |= controls.calibration(named, sites, pooling, pooled)
            tables["estimates"].append(row | _checks(row, limits.max_mdrr, limits.max_ease))
            for place, site in enumerate(sites if len(sites) > 1 else ()):
                others = _pooled(evidence, pooling, [each for each in everyone if each != place])
                without = {"pooling": pooling, "without": site} | _as_measure(others, named["measure"])
                tables["leave_one_out"].append(named | without)
    tables["controls"] = list(controls.rows())
    return {name: pd.DataFrame(rows).astype({"horizon_days": float}) for name, rows in tables.items() if rows}


def _findings(bundles: Sequence[Bundle], table: str) -> dict[Key, Findings]:
    found: dict[Key, Findings] = defaultdict(dict)
    for bundle in bundles:
        for row in getattr(bundle, table).to_dict("records"):
            row["horizon_days"] = None if math.isnan(row["horizon_days"]) else row["horizon_days"]
            found[tuple(row[name] for name in KEY)][bundle.site] = _finding(row, bundle)
    return found


def _finding(row: Row, bundle: Bundle) -> _Finding:
    lack = WITHHELD if row["status"].startswith(MASKED) else f"no estimate: {row['status']}"
    if row["measure"] != "hazard_ratio":
        return _Finding(row, None, lack if math.isnan(row["estimate"]) else "")
    profile = bundle.profiles.get(key := tuple(row[name] for name in ANALYSIS))
    return _Finding(row, profile, "" if profile else WITHHELD if key in bundle.profiles else lack)


def _status(finding: _Finding | None, include_failed: bool) -> str:
    if finding is None:
        return "no estimate: the site has no such arm"
    if finding.failed and not include_failed and not finding.lack:
        return f"left out: fails {listed(finding.failed)}"
    return finding.lack or POOLED


def _site_row(site: str, finding: _Finding | None, status: str) -> Row:
    """A site's own estimate or, where that is masked and its profile was shared, the profile's."""
    row = finding.row if finding else {}
    row = {name: row.get(name) for name in (*INTERVAL, "std_error", *COUNTS, *VERDICTS)}
    if finding and finding.profile and math.isnan(row["estimate"]):
        own = _as_measure(Likelihoods([finding.profile]).fixed([0]), "hazard_ratio")
        row |= {name: own[name] for name in (*INTERVAL, "std_error")}
    return {"site": site, "status": status} | row


def _evidence(findings: Sequence[_Finding], measure: str) -> Evidence:
    if measure == "hazard_ratio":
        return Likelihoods([each.profile for each in findings if each.profile])
    values, errors = (np.array([each.row[name] for each in findings]) for name in ("estimate", "std_error"))
    return Estimates(np.log(values) if is_ratio(measure) else values, errors)


def _pooled(evidence: Evidence, pooling: str, sites: Sequence[int]) -> Pooled:
    if not sites:
        return Pooled(status="every site is left out")
    return evidence.fixed(sites) if pooling == "fixed" else evidence.random(sites)


def _as_measure(pooled: Pooled, measure: str) -> Row:
    row = asdict(pooled)
    return row | {name: float(np.exp(row[name])) for name in INTERVAL if is_ratio(measure)}


def _checks(row: Row, max_mdrr: float, max_ease: float) -> Row:
    """The two diagnostics that belong to the pool, and not to a site."""
    mdrr = math.exp(min(_POWER_AND_LEVEL * row["std_error"], 700)) if is_ratio(row["measure"]) else math.nan
    judged = {"check_mdrr": (mdrr, max_mdrr), "check_ease": (row["ease"], max_ease)}
    return {"mdrr": mdrr} | {
        name: "not run" if math.isnan(value) else "pass" if value < limit else "fail"
        for name, (value, limit) in judged.items()
    }


class _Controls:
    """The negative controls, each pooled over the same sites as the estimate that it calibrates."""

    def __init__(self, findings: dict[Key, Findings], minimum: int) -> None:
        self._minimum = minimum
        self._by_analysis: dict[Key, dict[str, Findings]] = defaultdict(dict)
        for (target, comparator, control, *rest), own in findings.items():
            self._by_analysis[target, comparator, *rest][control] = own
        self._pooled: dict[tuple[Key, tuple[str, ...]], dict[str, tuple[int, dict[str, Pooled]]]] = {}

    def rows(self) -> Iterator[Row]:
        """The controls as they were pooled. `among` names the sites that the calibrated estimates have."""
        for ((target, comparator, *rest), sites), controls in self._pooled.items():
            for control, (count, by_pooling) in controls.items():
                named = dict(zip(KEY, (target, comparator, control, *rest), strict=True))
                for pooling, pooled in by_pooling.items():
                    own = {"pooling": pooling, "among": listed(sites, len(sites)), "sites": count}
                    yield named | own | _as_measure(pooled, named["measure"])

    def calibration(self, named: Row, sites: tuple[str, ...], pooling: str, pooled: Pooled) -> Row:
        key = tuple(value for name, value in named.items() if name != "outcome")
        if (key, sites) not in self._pooled:
            self._pooled[key, sites] = self._pool(key, sites)
        controls = [each[pooling] for _, each in self._pooled[key, sites].values()]
        usable = np.array(
            [(each.estimate, each.std_error) for each in controls if math.isfinite(each.std_error)]
        )
        row = dict.fromkeys(("null_mean", "null_sd", "ease", *CALIBRATED), math.nan)
        if len(usable) >= self._minimum:
            null = fit_null(*usable.T)
            row |= {"null_mean": null.mean, "null_sd": null.sd, "ease": null.expected_absolute_error}
            if math.isfinite(pooled.std_error):
                found = pooled.estimate, pooled.std_error, len(usable)
                row |= dict(
                    zip(CALIBRATED, [*np.exp(null.calibrate(*found)), null.p_value(*found)], strict=True)
                )
        return {"negative_controls": len(usable)} | row

    def _pool(self, key: Key, sites: tuple[str, ...]) -> dict[str, tuple[int, dict[str, Pooled]]]:
        """For each control, the number of its sites and its estimate under each pooling."""
        found = {}
        for control, findings in self._by_analysis.get(key, {}).items() if sites else ():
            usable = [findings[site] for site in sites if site in findings and not findings[site].lack]
            evidence, everyone = _evidence(usable, key[-2]), range(len(usable))
            found[control] = (
                len(usable),
                {pooling: _pooled(evidence, pooling, everyone) for pooling in POOLINGS},
            )
        return found
