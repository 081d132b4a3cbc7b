# The 14 disease risk models in R, with selection and components repeated in 10 folds.
# usage: Rscript risk_scores.R DATA_DIR, which holds cohort, historical, dx, rx and lab as CSV.
suppressMessages({library(data.table); library(glmnet)})
folder <- commandArgs(trailingOnly = TRUE)[1]
read <- function(name, ...) fread(file.path(folder, paste0(name, ".csv")), ...)
people <- rbind(read("historical")[, past := TRUE], read("cohort")[, past := FALSE])[, row := .I]
flags <- unique(rbindlist(lapply(c("dx", "rx", "lab"), function(name) {
  records <- read(name, colClasses = c(code = "character"))[people, on = "patient_id", nomatch = NULL]
  records[event_date < index_date & index_date - event_date <= 365,
          .(row, dimension = name, code = paste(name, substr(code, 1, if (name == "dx") 3 else 99)))]
})))
y <- people$bleed
demographics <- as.matrix(people[, .(age, female)]); score <- cbind(people$bleeding_score)
predefined <- as.matrix(people[, diabetes:depression])

designs_of <- function(training) {
  cells <- flags[training[row], .(n = .N, d = sum(y[row])), by = .(dimension, code)][order(-n, code), head(.SD, 300), by = dimension]
  term <- function(d, n) d * log(pmax(d, 1) / n) + (n - d) * log(pmax(n - d, 1) / n)
  chosen <- cells[order(-round(term(d, n) + term(sum(y[training]) - d, sum(training) - n), 8), code), head(code, 500)]
  codes <- matrix(0, nrow(people), length(chosen))
  codes[as.matrix(flags[code %chin% chosen, .(row, chmatch(code, chosen))])] <- 1
  pcs <- predict(prcomp(codes[training, ], scale. = TRUE, rank. = 30), codes)
  all <- cbind(demographics, score, predefined); sparse <- Matrix(cbind(all, codes), sparse = TRUE)
  list(demographics, cbind(demographics, score), all, cbind(demographics, codes),
       cbind(demographics, pcs[, 1:10]), cbind(demographics, pcs), cbind(demographics, score, pcs[, 1:10]),
       cbind(demographics, score, pcs), cbind(all, pcs[, 1:10]), cbind(all, pcs), sparse, cbind(all, pcs), sparse, cbind(all, pcs))
}
penalties <- c()
risks_of <- function(training) {
  designs <- designs_of(training)
  sapply(1:14, function(m) {
    x <- designs[[m]]; alpha <- as.integer(m > 12)
    if (m <= 10) {
      b <- suppressWarnings(glm.fit(cbind(1, x[training, ]), y[training], family = binomial()))$coefficients
      return(plogis(drop(cbind(1, x) %*% replace(b, is.na(b), 0))))
    }
    if (is.na(c(penalties, rep(NA, 14))[m])) {
      fit <- cv.glmnet(x[training, ], y[training], family = "binomial", alpha = alpha)
      penalties[m] <<- fit$lambda.min
    } else fit <- glmnet(x[training, ], y[training], family = "binomial", alpha = alpha, lambda = penalties[m])
    drop(predict(fit, x, s = penalties[m], type = "response"))
  })
}
c_statistic <- function(risk, rows) (mean(rank(risk[rows])[y[rows] == 1]) - (sum(y[rows]) + 1) / 2) / sum(1 - y[rows])

set.seed(1)
fold <- sample(rep_len(1:10, nrow(people)))
risks <- risks_of(people$past)
held_out <- sapply(1:10, function(f) apply(risks_of(people$past & fold != f), 2, c_statistic, people$past & fold == f))
fwrite(data.table(model = 1:14, c_apparent = apply(risks, 2, c_statistic, people$past), c_cross_validated = rowMeans(held_out)),
       file.path(folder, "answers.csv"))
