# Writes patients.csv and glmnet's answers for it. Run from this folder: Rscript make.R
library(glmnet)
set.seed(8)
n <- 600
frailty <- rnorm(n)
flags <- sapply(1:30, function(j) rbinom(n, 1, plogis(-1 - j / 10 + 0.8 * frailty)))
flags[, 30] <- c(1, rep(0, 9), 1, rep(0, n - 11))  # only in the first fold
dense <- cbind(round(60 + 10 * rnorm(n) + 4 * frailty), rbinom(n, 1, 0.5), round(rexp(n), 2))
x <- cbind(dense, flags)
colnames(x) <- c(paste0("z", 1:3), paste0("f", 1:30))
signal <- 0.03 * (dense[, 1] - 60) + flags[, 1:6] %*% c(1, -0.8, 0.6, 0.5, -0.4, 0.9)
patients <- data.frame(
  binomial = rbinom(n, 1, plogis(signal - 1)), gaussian = round(5 + 3 * signal + 4 * rnorm(n), 3),
  weight = round(runif(n, 0.5, 2), 2), fold = (1:n - 1) %% 10, x
)
write.csv(patients, "patients.csv", row.names = FALSE, quote = FALSE)

glmnet.control(fdev = 0)
factors <- list(
  predefined = c(0, 0, 0, rep(1, 30)), all = rep(1, 33), adaptive = c(0, 0, 2, Inf, 1:29 / 10)
)
cases <- list()
for (family in c("binomial", "gaussian")) for (alpha in c(1, 0.5, 0)) for (kind in names(factors)) {
  weights <- if (kind == "adaptive") patients$weight else rep(1, n)
  given <- list(x, patients[[family]], family = family, alpha = alpha, weights = weights,
                penalty.factor = factors[[kind]], thresh = 1e-20, maxit = 1e7)
  sequence <- do.call(glmnet, given)$lambda
  penalties <- sequence[if (alpha == 0) c(40, 60, 80, 100) else c(3, 12, 25, 45)]
  validated <- do.call(cv.glmnet, c(given, list(lambda = penalties, foldid = patients$fold + 1)))
  cases[[paste(family, alpha, kind)]] <- list(
    family = family, alpha = alpha, weighted = kind == "adaptive", factors = as.character(factors[[kind]]),
    second_penalty = sequence[2], penalties = penalties, deviance = validated$cvm,
    coefficients = unname(as.matrix(coef(validated$glmnet.fit)))
  )
}
jsonlite::write_json(cases, "answers.json", digits = 10, auto_unbox = TRUE)
