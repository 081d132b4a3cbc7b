# Writes closest.json: each patient's matched set, closest pair first. Needs MatchIt 4.7 or later.
d <- read.csv("patients.csv")
pairs <- MatchIt::matchit(treated ~ score, d, distance = qlogis(d$score), m.order = "closest", caliper = 0.2)$match.matrix
pairs <- na.omit(cbind(as.integer(rownames(pairs)), as.integer(pairs)))
sets <- replace(rep(-1, nrow(d)), c(pairs), pairs[, 1] - 1)
writeLines(paste0("[", toString(sets), "]"), "closest.json")
