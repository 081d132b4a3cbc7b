# Writes adjustment.json: effects under matching, strata, regression and trimming, as c(estimate, standard error).
library(survival); library(MatchIt); suppressMessages(library(survey))
options(survey.lonely.psu = "adjust")
patients <- transform(read.csv("patients.csv"), logit = qlogis(score))
first <- function(fit, variance = vcov(fit)) c(coef(fit)["treated"], sqrt(variance["treated", "treated"]))
families <- list(risk_difference = gaussian(), risk_ratio = quasipoisson(), odds_ratio = quasibinomial())

weighted <- function(d, set = seq_len(nrow(d))) {
  cox <- function(time) first(coxph(Surv(time, event) ~ treated, d, weights = w, cluster = set, eps = 1e-11))
  model <- function(y, family) {
    fit <- glm(y ~ treated, family, d, weights = w, mustart = rep(0.3, nrow(d)), epsilon = 1e-14)
    first(fit, sandwich::vcovCL(fit, set, type = "HC0", cadjust = FALSE))
  }
  list(days = list(hazard_ratio = cox(d$days)), years = list(hazard_ratio = cox(d$years)),
       admitted = lapply(families, model, y = d$admitted), kg = list(mean_difference = model(d$kg, gaussian())))
}

# Given a vector of scores, MatchIt 4.5.1 returns pairs that are wider than the caliper. Given a matrix it does not.
matching <- function(ratio, caliper) {
  sorted <- patients[order(-patients$logit), ]
  gaps <- with(sorted, abs(outer(logit[treated == 1], logit[treated == 0], "-")))
  fit <- matchit(treated ~ logit, sorted, distance = gaps, m.order = "data", ratio = ratio, caliper = c(logit = caliper))
  d <- match.data(fit, data = sorted, weights = "w")
  target <- ave(as.integer(rownames(d)) * d$treated, d$subclass, FUN = max)
  c(weighted(d, d$subclass), list(sets = replace(rep(0, nrow(patients)), as.integer(rownames(d)), target) - 1))
}

subclasses <- function(count, estimand) {
  fit <- matchit(treated ~ score, patients, "subclass", distance = patients$score, subclass = count,
                 estimand = estimand, min.n = 0)
  d <- transform(patients, stratum = fit$subclass, w = fit$weights)
  d[ave(d$treated, d$stratum) %% 1 != 0, ]
}

stratified <- function(d) {
  cox <- function(time) first(coxph(Surv(time, event) ~ treated + strata(stratum), d, eps = 1e-11))
  design <- svydesign(~1, strata = ~interaction(stratum, treated, drop = TRUE), weights = ~w, data = d)
  model <- function(formula, family) first(svyglm(formula, design, family = family, epsilon = 1e-14))
  common <- mantelhaen.test(d$treated, d$admitted, droplevels(d$stratum))
  admitted <- lapply(families[1:2], model, formula = admitted ~ treated)
  admitted$odds_ratio <- c(log(common$estimate), diff(log(common$conf.int)) / 2 / qnorm(0.975))
  list(days = list(hazard_ratio = cox(d$days)), years = list(hazard_ratio = cox(d$years)),
       admitted = admitted, kg = list(mean_difference = model(kg ~ treated, gaussian())))
}

regression <- function(basis, d = patients) {
  cox <- function(time) first(coxph(Surv(time, event) ~ treated + basis, d, eps = 1e-11))
  robust <- function(fit) first(fit, sandwich::vcovHC(fit, "HC0"))
  overlap <- abs(d$treated - d$score)
  # The standardised risks as a function of case weights, differentiated numerically for each patient.
  contrasts <- function(case) {
    beta <- coef(glm.fit(cbind(1, d$treated, basis), d$admitted, case, family = quasibinomial(),
                         control = list(epsilon = 1e-14)))
    risk <- sapply(1:0, function(arm) weighted.mean(plogis(cbind(1, arm, basis) %*% beta), case * overlap))
    c(risk[1] - risk[2], log(risk[1] / risk[2]))
  }
  ones <- rep(1, nrow(d))
  slopes <- sapply(seq_along(ones), function(i) contrasts(replace(ones, i, 1.001)) - contrasts(replace(ones, i, 0.999)))
  risks <- cbind(contrasts(ones), sqrt(rowSums((slopes / 0.002)^2)))
  odds <- robust(glm(admitted ~ treated + basis, binomial(), d, epsilon = 1e-14))
  list(days = list(hazard_ratio = cox(d$days)), years = list(hazard_ratio = cox(d$years)),
       admitted = list(risk_difference = risks[1, ], risk_ratio = risks[2, ], odds_ratio = odds),
       kg = list(mean_difference = robust(lm(kg ~ treated + basis, d))))
}

trimmed <- function(kept) {
  d <- patients[kept, ]
  weighted(transform(d, w = ifelse(treated == 1, mean(treated) / score, (1 - mean(treated)) / (1 - score))))
}

knots <- quantile(patients$score, c(0.05, 0.35, 0.65, 0.95))
answers <- with(patients, list(
  one_to_one = matching(1, 0.2), one_to_three = matching(3, 0.1), no_caliper = matching(2, NULL),
  strata = stratified(subclasses(10, "ATE")), strata_att = stratified(subclasses(5, "ATT")),
  fine = weighted(subclasses(50, "ATE")), fine_att = weighted(subclasses(50, "ATT")),
  linear = regression(score), spline = regression(splines::ns(score, knots = knots[2:3], Boundary.knots = knots[c(1, 4)])),
  symmetric = trimmed(score >= 0.1 & score <= 0.9),
  asymmetric = trimmed(score >= quantile(score[treated == 1], 0.05) & score <= quantile(score[treated == 0], 0.95)),
  equipoise = trimmed(abs(plogis(logit - qlogis(mean(treated))) - 0.5) <= 0.2)
))
jsonlite::write_json(answers, "adjustment.json", digits = 12, pretty = TRUE)
