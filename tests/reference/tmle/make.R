# Writes patients.csv and the answers of R's tmle for it. Run from this folder: Rscript make.R
library(tmle)
set.seed(8)
n <- 500
d <- data.frame(z1 = round(rnorm(n), 2), z2 = rbinom(n, 1, 0.4), z3 = round(runif(n), 2))
d$treated <- rbinom(n, 1, plogis(1.6 * d$z1 + d$z2 - d$z3))
d$binary <- rbinom(n, 1, plogis(-1 + 0.6 * d$z1 + d$z3^2 - 0.5 * d$treated + 0.4 * d$z1 * d$treated))
d$continuous <- round(20 + 2 * d$z1 + d$z1^2 + 3 * d$z2 + 2 * d$treated + 3 * rnorm(n), 2)
write.csv(d, "patients.csv", row.names = FALSE, quote = FALSE)

covariates <- d[c("z1", "z2", "z3")]
score <- fitted(glm(treated ~ z1 + z2 + z3, binomial, d))
answers <- list()
for (kind in c("binary", "continuous")) for (bound in c("auto", "0.1")) {
  family <- if (kind == "binary") "binomial" else "gaussian"
  model <- glm(reformulate(c("treated", names(covariates)), kind), family, d)
  expected <- sapply(0:1, function(arm) predict(model, transform(d, treated = arm), type = "response"))
  fit <- tmle(d[[kind]], d$treated, covariates, Q = expected, g1W = score, family = family, evalATT = FALSE,
              gbound = if (bound != "auto") as.numeric(bound))$estimates
  effects <- if (kind == "binary") list(
    risk_difference = c(fit$ATE$psi, fit$ATE$var.psi), risk_ratio = c(fit$RR$psi, fit$RR$var.log.psi),
    odds_ratio = c(fit$OR$psi, fit$OR$var.log.psi)
  ) else list(mean_difference = c(fit$ATE$psi, fit$ATE$var.psi))
  answers[[paste(kind, bound)]] <- effects  # the estimate and its variance
}
rows <- do.call(rbind, lapply(names(answers), function(case) {
  data.frame(kind = sub(" .*", "", case), bound = sub(".* ", "", case), measure = names(answers[[case]]),
             estimate = sapply(answers[[case]], `[`, 1), variance = sapply(answers[[case]], `[`, 2))
}))
write.csv(rows, "answers.csv", row.names = FALSE, quote = FALSE)
