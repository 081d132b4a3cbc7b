# Writes weighting.json: crude and weighted effects, as c(estimate, standard error) on the model's scale.
library(survival)
d <- read.csv("patients.csv")
share <- mean(d$treated)
ate <- with(d, ifelse(treated == 1, 1 / score, 1 / (1 - score)))
stabilised <- ate * ifelse(d$treated == 1, share, 1 - share)
weights <- list(
  crude = rep(1, nrow(d)), ate = ate, stabilised = stabilised,
  truncated = pmin(stabilised, quantile(stabilised, 0.95)), att = ate * d$score,
  overlap = ate * d$score * (1 - d$score)
)
answers <- lapply(weights, function(w) {
  cox <- function(time) {
    fit <- coxph(Surv(time, event) ~ treated, d, weights = w, robust = any(w != 1), eps = 1e-11)
    c(coef(fit), sqrt(vcov(fit)))
  }
  model <- function(y, family) {
    fit <- glm(y ~ treated, family, d, weights = w, mustart = rep(0.3, nrow(d)), epsilon = 1e-14)
    c(coef(fit)[2], sqrt(sandwich::vcovHC(fit, "HC0")[2, 2]))
  }
  list(
    days = list(hazard_ratio = cox(d$days)), years = list(hazard_ratio = cox(d$years)),
    admitted = list(
      risk_difference = model(d$admitted, gaussian()), risk_ratio = model(d$admitted, quasipoisson()),
      odds_ratio = model(d$admitted, quasibinomial())
    ),
    kg = list(mean_difference = model(d$kg, gaussian()))
  )
})
jsonlite::write_json(answers, "weighting.json", digits = 12, pretty = TRUE)
