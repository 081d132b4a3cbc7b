# Writes patients.csv, and answers.json with c(estimate, standard error) on the scale of each model.
# Run from this folder with Rscript.
library(survival); library(MatchIt); library(sandwich)
set.seed(17)
n <- 1500
d <- data.frame(patient_id = 1:n, x = round(rnorm(n), 6), flag = rbinom(n, 1, 0.3), site = sample(40, n, TRUE))
d$region <- c("east", "north", "west")[d$site %% 3 + 1]
by_site <- rnorm(40, 0, 0.4)[d$site]
d$treated <- rbinom(n, 1, plogis(-0.7 + 0.8 * d$x + 0.5 * d$flag + by_site))
onset <- rexp(n, exp(0.6 * d$x + 0.5 * d$flag - 0.3 * d$treated + by_site) / 1200)
loss <- rexp(n, exp(0.7 * d$x * d$treated + 0.4 * d$flag) / 1200)
d$days <- ceiling(pmin(onset, loss, 1000))
d$event <- +(onset < pmin(loss, 1000))
d$admitted <- rbinom(n, 1, plogis(-1 + 0.7 * d$x + 0.4 * d$treated + by_site))
d$kg <- round(2 * d$treated + 3 * d$x + 3 * by_site + rnorm(n, 0, 4), 2)
write.csv(d, "patients.csv", row.names = FALSE)

d$score <- fitted(glm(treated ~ x + flag, binomial(), d, epsilon = 1e-14))
d$logit <- qlogis(d$score)
d$w <- with(d, ifelse(treated == 1, mean(treated) / score, (1 - mean(treated)) / (1 - score)))
first <- function(fit, variance = vcov(fit)) c(coef(fit)["treated"], sqrt(variance["treated", "treated"]))
clustered <- function(fit, by) first(fit, vcovCL(fit, by, type = "HC0", cadjust = FALSE))
tight <- coxph.control(eps = 1e-11)

sorted <- d[order(-d$logit), ]
gaps <- with(sorted, abs(outer(logit[treated == 1], logit[treated == 0], "-")))
pairs <- matchit(treated ~ logit, sorted, distance = gaps, m.order = "data", exact = ~region, caliper = c(logit = 0.2))
matched <- match.data(pairs, data = sorted, weights = "m")
d$stratum <- matchit(treated ~ score, d, "subclass", distance = d$score, subclass = 5, estimand = "ATE", min.n = 0)$subclass

# Censoring weights, with a row for each patient and period, and the prior as a penalty.
lost <- with(d, event == 0 & days < 1000)
ends <- unique(quantile(d$days[lost], 1:20 / 20, type = 1, names = FALSE))
long <- survSplit(Surv(days, event) ~ ., cbind(d, lost, last = d$days), cut = ends, episode = "period")
long$loss <- with(long, lost & days == last)
censoring_weights <- function(rows) {
  starts <- c(0, ends)
  times <- split(rows$days[rows$loss], factor(rows$period[rows$loss], seq_along(starts)))
  exposure <- with(rows, ifelse(days == last & !loss, mapply(function(p, t) mean(times[[p]] < t), period, days), 1))
  exposure[is.nan(exposure)] <- 1
  elapsed <- (c(ends, NA) - sapply(times, mean)) / diff(c(starts, NA))
  used <- which(lengths(times) > 0)
  x <- rows$x[!duplicated(rows$patient_id)]
  X <- cbind(outer(rows$period, used, "=="), rows$x / (2 * sqrt(mean((x - mean(x))^2))), rows$flag)
  modelled <- rows$period %in% used
  prior <- diag(c(0 * used, 1, 1))
  beta <- c(rep(-3, length(used)), 0, 0)
  for (step in 1:50) {
    p <- plogis(drop(X %*% beta))
    weight <- exposure * modelled
    beta <- beta + solve(crossprod(X, X * weight * p * (1 - p)) + prior, crossprod(X, weight * (rows$loss - p)) - prior %*% beta)
  }
  own <- plogis(drop(X %*% beta)) * modelled
  average <- ave(rows$loss, rows$period) / ave(exposure, rows$period)
  remaining <- function(chance) {
    before <- ave(1 - chance, rows$patient_id, FUN = cumprod) / (1 - chance)
    before * (1 - ifelse(modelled, elapsed[rows$period], 0) * chance)
  }
  remaining(average) / remaining(own)
}
long$cw <- long$w * unsplit(lapply(split(long, long$treated), censoring_weights), long$treated)
curves <- summary(survfit(Surv(tstart, days, event) ~ treated, long, weights = cw, id = patient_id, robust = TRUE), times = 600)

rates <- function(rows, weight, by) {
  rows <- transform(rows, years = days / 365.25 / 1000, w = weight)
  ratio <- glm(event ~ treated + offset(log(years)), quasipoisson(), rows, weights = w, epsilon = 1e-14)
  arms <- glm(event ~ 0 + treated + I(1 - treated) + offset(log(years)), quasipoisson(), rows, weights = w, epsilon = 1e-14)
  list(rate = clustered(arms, by), rate_ratio = clustered(ratio, by),
       rate_difference = clustered(lm(event / years ~ treated, rows, weights = w * years), by))
}
poisson <- function(link, scale, ...) {
  first(glm(event ~ 0 + ., stats::poisson(link), cbind(d["event"], ...), start = scale, epsilon = 1e-14))
}
years <- d$days / 365.25 / 1000

answers <- list(
  hazard_ratio = list(
    exact = first(coxph(Surv(days, event) ~ treated, matched, cluster = subclass, control = tight)),
    exact_by_set = first(coxph(Surv(days, event) ~ treated + strata(subclass), matched, control = tight)),
    exact_strata = first(coxph(Surv(days, event) ~ treated + strata(stratum, region), d, control = tight)),
    by_region = first(coxph(Surv(days, event) ~ treated + strata(region), d, weights = w, robust = TRUE, control = tight)),
    clustered = first(coxph(Surv(days, event) ~ treated, d, weights = w, cluster = site, control = tight)),
    clustered_strata = first(coxph(Surv(days, event) ~ treated + strata(stratum), d, cluster = site, control = tight)),
    conventional = first(coxph(Surv(days, event) ~ treated + x + flag, d, control = tight)),
    conventional_by_region = first(coxph(Surv(days, event) ~ treated + x + flag + strata(region), d, control = tight)),
    conventional_clustered = first(coxph(Surv(days, event) ~ treated + x + flag, d, cluster = site, control = tight)),
    censoring = first(coxph(Surv(tstart, days, event) ~ treated, long, weights = cw, cluster = patient_id, control = tight))
  ),
  odds_ratio = list(
    conventional = first(glm(admitted ~ treated + x + flag, binomial(), d, epsilon = 1e-14)),
    conventional_clustered = clustered(glm(admitted ~ treated + x + flag, binomial(), d, epsilon = 1e-14), d$site)
  ),
  mean_difference = list(
    conventional = first(lm(kg ~ treated + x + flag, d)),
    conventional_clustered = clustered(lm(kg ~ treated + x + flag, d), d$site),
    exact = clustered(lm(kg ~ treated, matched), matched$subclass)
  ),
  risk_difference = list(censoring = c(-diff(curves$surv), sqrt(sum(curves$std.err^2)))),
  rates = list(
    crude = list(
      rate_ratio = first(glm(event ~ treated + offset(log(years)), stats::poisson(), d, epsilon = 1e-14)),
      rate_difference = poisson("identity", c(300, 0), years, treated = years * d$treated)
    ),
    predefined = rates(d, d$w, d$patient_id),
    clustered = rates(d, d$w, d$site),
    exact = rates(matched, 1, matched$subclass),
    censoring = rates(transform(long, days = days - tstart), long$cw, long$patient_id)
  ),
  matched = sort(matched$patient_id)
)
jsonlite::write_json(answers, "answers.json", digits = 12)
