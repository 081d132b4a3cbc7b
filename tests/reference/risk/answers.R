# Simulates a small historical and concurrent cohort, and stores R's disease risk models of them.
# Run in this folder: Rscript answers.R. Needs glmnet, pROC and jsonlite.
suppressMessages({library(glmnet); library(pROC); library(jsonlite)})
set.seed(1)
n <- 1400; p <- 30
frailty <- rnorm(n)
codes <- sapply(1:p, function(j) rbinom(n, 1, plogis(-2.6 + 0.05 * j + frailty * (j %% 3) / 2)))
colnames(codes) <- sprintf("c%02d", 1:p)
age <- round(rnorm(n, 65, 10)); points <- rpois(n, exp(0.3 * frailty))
past <- 1:n <= 800
treated <- ifelse(past, 0, rbinom(n, 1, plogis(0.6 * frailty)))
event <- rbinom(n, 1, plogis(-1.7 + 0.03 * (age - 65) + 0.8 * frailty))
data <- data.frame(past = as.integer(past), treated, event, age, points, codes)
write.csv(data, "patients.csv", row.names = FALSE, quote = FALSE)

y <- event[past]
prevalent <- names(sort(-colSums(codes[past, ]))[1:24])
likelihood <- sapply(prevalent, function(code) as.numeric(logLik(glm(y ~ codes[past, code], family = binomial))))
selected <- names(sort(-likelihood))[1:15]
pca <- prcomp(codes[past, selected], scale. = TRUE, rank. = 4)
designs <- list(codes = cbind(age, points, codes[, selected]), components = cbind(age, points, predict(pca, codes[, selected])))

figures <- function(risk) {
  arm <- !past & treated == 0
  groups <- cut(risk[arm], quantile(risk[arm], 0:10 / 10), include.lowest = TRUE)
  expected <- tapply(risk[arm], groups, sum)
  hl <- sum((tapply(event[arm], groups, sum) - expected)^2 / (expected * (1 - expected / table(groups))))
  deciles <- cut(risk[!past], quantile(risk[!past], 0:10 / 10), include.lowest = TRUE, right = FALSE)
  pooled <- mantelhaen.test(table(treated[!past], event[!past], deciles), correct = FALSE)
  interval <- function(rows) as.numeric(ci.auc(roc(event[rows], risk[rows], direction = "<", quiet = TRUE)))[c(2, 1, 3)]
  list(risk = unname(risk[!past]), c_apparent = interval(past), c_comparator = interval(arm),
       c_target = interval(!past & treated == 1), hl_comparator = hl, odds_ratio = unname(c(pooled$estimate, pooled$conf.int)))
}
plain <- lapply(designs, function(x) {
  fit <- glm(y ~ x[past, ], family = binomial, epsilon = 1e-13)
  c(list(coefficients = unname(coef(fit))), figures(plogis(drop(cbind(1, x) %*% coef(fit)))))
})
# The product picks its penalty from this sequence, so the test can look up glmnet's fit at the same one.
penalised <- lapply(c(ridge = 0, lasso = 1), function(alpha) lapply(designs, function(x) {
  largest <- glmnet(x[past, ], y, "binomial", alpha = alpha)$lambda[1] * (1 + 1e-6)
  fit <- glmnet(x[past, ], y, "binomial", alpha = alpha, lambda = largest * 1e-4^(0:99 / 99), thresh = 1e-15)
  list(penalties = fit$lambda, first_risks = unname(t(predict(fit, x[!past, ][1:5, ], type = "response"))))
}))
write_json(list(likelihood = as.list(likelihood), selected = selected, variances = pca$sdev[1:4]^2,
                components = unname(pca$x[1:20, ]), plain = plain, penalised = penalised),
           "answers.json", digits = 10, auto_unbox = TRUE)
