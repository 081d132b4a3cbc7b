# 1:1 caliper matching with MatchIt. Usage: Rscript matching.R SCORES.csv
scores <- data.table::fread(commandArgs(TRUE)[1], data.table = FALSE)
fit <- MatchIt::matchit(treated ~ score, scores, distance = qlogis(scores$score), caliper = 0.2)
cat(sum(!is.na(fit$match.matrix)), "pairs\n")
