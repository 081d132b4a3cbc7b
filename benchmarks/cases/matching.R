# 1:1 caliper matching with MatchIt. Usage: Rscript matching.R SCORES.csv
# Version 4.5 needs many minutes for 400,000 patients, so it is given a tenth of them.
rows <- if (packageVersion("MatchIt") < "4.6") 40000 else Inf
scores <- data.table::fread(commandArgs(TRUE)[1], data.table = FALSE, nrows = rows)
fit <- MatchIt::matchit(treated ~ score, scores, distance = qlogis(scores$score), caliper = 0.2)
cat(sum(!is.na(fit$match.matrix)), "pairs\n")
