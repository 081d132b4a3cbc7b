# Writes so many rows of an id, a code and a date, in the format that the file's suffix names. SPSS's is compressed.
file <- commandArgs(TRUE)[1]
rows <- as.integer(commandArgs(TRUE)[2])
set.seed(1)
records <- data.frame(
  id = as.numeric(sample(sample(2e9, 4e5), rows, TRUE)),
  code = sample(sprintf("C%04d", 1:3000), rows, TRUE),
  day = as.Date("2005-01-01") + sample(5000, rows, TRUE)
)
writers <- list(sas7bdat = haven::write_sas, xpt = haven::write_xpt, dta = haven::write_dta, sav = haven::write_sav)
writers[[tools::file_ext(file)]](records, file)
