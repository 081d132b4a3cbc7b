# cv.glmnet on the matrix and the penalties in a folder. Writes its own seconds and least deviance there.
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
x <- as(Matrix::readMM(file.path(folder, "x.mtx")), "CsparseMatrix")
patients <- read.csv(file.path(folder, "patients.csv"))
factors <- scan(file.path(folder, "factors.txt"), quiet = TRUE)
penalties <- scan(file.path(folder, "penalties.txt"), quiet = TRUE)
writeLines("", file.path(folder, "started"))
seconds <- system.time(
  fit <- cv.glmnet(
    x, patients$treated, family = "binomial", foldid = patients$fold + 1, penalty.factor = factors, lambda = penalties
  )
)[["elapsed"]]
cat(sprintf("%.10g", c(seconds, min(fit$cvm))), file = file.path(folder, "answer.txt"))
