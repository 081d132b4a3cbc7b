"""The tables of a plasmode simulation, whose rows `simulation/plasmode/` adds to the run.

Their treatment and outcome are simulated, so a blind run keeps them whole.
"""

from hdps_duck.tables import INTERVAL, MEASURE, Table, figures, plain, private

# Each has a Monte Carlo standard error beside it.
PERFORMANCE = [name + end for name in ("coverage", "bias", "rmse", "width") for end in ("", "_mcse")]

TABLES = (
    Table(
        "plasmode",
        "The bias, coverage and precision of each analysis over the replicates.",
        keys=("analysis", "estimand", *MEASURE),
        columns=(
            plain("scale", "replicates", "failed", *PERFORMANCE, "empirical_se", "mean_se", blind=True),
            figures("truth", blind=True),
            private("commonest_failure", blind=True),
        ),
    ),
    Table(
        "plasmode_replicates",
        "Every estimate of every replicate.",
        keys=("analysis", "replicate", "estimand", *MEASURE),
        columns=(private("truth", *INTERVAL, "std_error", "status", blind=True),),
    ),
    Table(
        "plasmode_settings",
        "The settings of the simulation.",
        keys=(),
        columns=(
            plain("replicates", "ratio", "difference", "confounders", "confounding", blind=True),
            plain("hide", "patients", blind=True),
            private("seed", blind=True),
        ),
    ),
)
