# 1:1 caliper matching with MatchIt. Usage: Rscript matching.R SCORES.csv
# Version 4.5 is quadratic, and too slow for 400,000 patients, so it is given a fifth of them.
rows <- if (packageVersion("MatchIt") < "4.6") 80000 else Inf
scores <- data.table::fread(commandArgs(TRUE)[1], data.table = FALSE, nrows = rows)
fit <- MatchIt::matchit(treated ~ score, scores, distance = qlogis(scores$score), caliper = 0.2)
cat(sum(!is.na(fit$match.matrix)), "pairs\n")
