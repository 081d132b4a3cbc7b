# Default cv.glmnet on the matrix in a folder. Writes its own seconds, least deviance and penalty there.
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
x <- as(Matrix::readMM(file.path(folder, "x.mtx")), "CsparseMatrix")
patients <- read.csv(file.path(folder, "patients.csv"))
factors <- scan(file.path(folder, "factors.txt"), quiet = TRUE)
seconds <- system.time(
  fit <- cv.glmnet(x, patients$treated, family = "binomial", foldid = patients$fold + 1, penalty.factor = factors)
)[["elapsed"]]
cat(sprintf("%.10g", c(seconds, min(fit$cvm), fit$lambda.min)), file = file.path(folder, "answer.txt"))
