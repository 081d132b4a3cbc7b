# Writes curves.json: weighted risks over time, and tests of proportional hazards.
library(survival)
d <- read.csv("patients.csv")
d <- transform(d, w = 1 / ifelse(treated == 1, score, 1 - score), id = seq_along(score),
               ending = factor(event + 2 * died, 0:2, c("censored", "event", "death")))
d$set <- (d$id - 1) %/% 3
days <- c(30, 365, 1000)

kaplan_meier <- function(arm, clusters) {
  rows <- transform(d, group = d[[clusters]])[d$treated == arm, ]
  fit <- survfit(Surv(days, event) ~ 1, rows, weights = w, cluster = group, robust = TRUE, conf.type = "log-log")
  at <- findInterval(days, fit$time)
  list(risk = 1 - fit$surv[at], std_error = fit$std.err[at] * if (fit$logse) fit$surv[at] else 1,
       ci_lower = 1 - fit$upper[at], ci_upper = 1 - fit$lower[at])
}
incidence <- function(arm, weights) {
  fit <- summary(survfit(Surv(days, ending) ~ 1, transform(d, w = weights)[d$treated == arm, ], weights = w, id = id), days)
  list(risk = fit$pstate[, 2], std_error = fit$std.err[, 2])
}

zph <- function(formula) cox.zph(coxph(formula, d, eps = 1e-11))$table["treated", "chisq"]
# The sandwich score test: follow-up is split at every event time, where treatment meets its function of time.
robust_zph <- function() {
  beta <- coef(coxph(Surv(years, event) ~ treated, d, weights = w, eps = 1e-11))
  pooled <- survfit(Surv(years, event) ~ 1, d)
  split <- survSplit(Surv(years, event) ~ ., d, cut = pooled$time, zero = -1)
  split$drift <- split$treated * (1 - c(1, pooled$surv)[match(split$years, pooled$time)])
  fit <- coxph(Surv(tstart, years, event) ~ treated + drift, split, weights = w, cluster = id, init = c(beta, 0), iter.max = 0)
  influence <- residuals(fit, "dfbeta", collapse = split$id, weighted = TRUE)[, 2]
  sum(influence)^2 / sum(influence^2)
}

jsonlite::write_json(list(
  days = days, kaplan_meier = lapply(1:0, kaplan_meier, "id"), clustered = lapply(1:0, kaplan_meier, "set"),
  incidence = lapply(1:0, incidence, d$w),
  zph = list(crude = zph(Surv(days, event) ~ treated), tied = zph(Surv(years, event) ~ treated),
             stratified = zph(Surv(days, event) ~ treated + strata(id %% 4)),
             regression = zph(Surv(days, event) ~ treated + score), weighted = robust_zph())
), "curves.json", digits = 12, pretty = TRUE, auto_unbox = TRUE)
