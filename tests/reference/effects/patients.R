# Simulates patients.csv, which the other scripts here read. Run each from this folder with Rscript.
set.seed(20)
n <- 900
x <- rnorm(n)
score <- round(plogis(-0.8 + 0.9 * x), 10)
treated <- rbinom(n, 1, score)
onset <- rexp(n, exp(0.6 * x - 0.3 * treated) / 900)
death <- rexp(n, exp(0.3 * x) / 2500)
end <- pmin(onset, death, runif(n, 0, 1500))
write.csv(data.frame(
  score, treated, days = floor(end), years = floor(end / 365), event = +(end == onset), died = +(end == death),
  admitted = rbinom(n, 1, plogis(-1 + 0.7 * x + 0.4 * treated)), kg = round(2 * treated + 3 * x + rnorm(n, 0, 4), 2)
), "patients.csv", row.names = FALSE)
