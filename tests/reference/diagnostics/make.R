# Writes patients.csv and answers.json. Run from this folder: Rscript make.R
suppressMessages({library(survey); library(pROC); library(survival); library(jsonlite)})
set.seed(3)
n <- 400
d <- data.frame(age = round(rnorm(n, 65, 10)), visits = rpois(n, 2), female = rbinom(n, 1, 0.5), flag = rbinom(n, 1, 0.2))
d$treated <- rbinom(n, 1, plogis(-3 + 0.03 * d$age + 0.2 * d$visits + 0.8 * d$flag))
d$score <- round(plogis(-4 + 0.05 * d$age + 0.9 * d$flag), 2)  # a wrong model, with ties
d$weight <- round(ifelse(d$treated == 1, 1 / d$score, 1 / (1 - d$score)), 4)
write.csv(d, "patients.csv", row.names = FALSE)

arms <- split(d, d$treated)
age <- lapply(arms, function(a) cov.wt(a["age"], a$weight))
share <- coef(svyby(~flag, ~treated, svydesign(~1, weights = ~weight, data = d), svymean))
refit <- glm(treated ~ age + visits + female + flag, quasibinomial, d, weights = weight)
d$refit <- round(fitted(refit), 10)
answers <- list(
  smd_age = (age$`1`$center - age$`0`$center) / sqrt((age$`1`$cov[1] + age$`0`$cov[1]) / 2),
  smd_flag = diff(share) / sqrt(mean(share * (1 - share))),
  c_statistic = as.numeric(auc(d$treated, d$score, quiet = TRUE)),
  refitted_c_statistic = concordance(treated ~ refit, d, weights = weight)$concordance,
  calibration_line = unname(coef(glm(treated ~ qlogis(score), binomial, d)))
)
write_json(lapply(answers, unname), "answers.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
