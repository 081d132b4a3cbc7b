# Writes what the R package comorbidity makes of every possible code, and of some random patients.
# Run from this folder with Rscript.
library(comorbidity)
set.seed(5)
stems <- list(
  icd9 = c(sprintf("%03d", 1:999), sprintf("V%02d", 1:91)),
  icd10 = paste0(rep(LETTERS, each = 100), sprintf("%02d", 0:99))
)
endings <- list(icd9 = c("", 0:9, sprintf("%02d", 0:99)), icd10 = c("", 0:9))
flagged <- list()
patients <- list()
for (revision in names(stems)) {
  codes <- sort(as.vector(outer(stems[[revision]], endings[[revision]], paste0)), method = "radix")
  listed <- character()
  for (index in c("charlson", "elixhauser")) {
    flags <- comorbidity(data.frame(id = codes, code = codes), "id", "code", paste0(index, "_", revision, "_quan"), FALSE)
    flags <- flags[match(codes, flags$id), -1]
    # Only the shortest codes are kept, as each stands for all that start with it.
    flagged[[index]][[revision]] <- lapply(flags, function(flag) {
      hit <- codes[flag == 1]
      paste(hit[!substr(hit, 1, nchar(hit) - 1) %in% hit], collapse = " ")
    })
    listed <- c(listed, unlist(lapply(flags, function(flag) sample(codes[flag == 1], 6, TRUE))))
  }
  records <- data.frame(patient_id = rep(1:150, each = 8), code = sample(c(listed, sample(codes, 300)), 1200, TRUE))
  scored <- function(index, weights) {
    flags <- comorbidity(records, "patient_id", "code", paste0(index, "_", revision, "_quan"), TRUE)
    as.vector(score(flags, weights, TRUE))
  }
  patients[[revision]] <- data.frame(
    revision, patient_id = 1:150, codes = tapply(records$code, records$patient_id, paste, collapse = " "),
    charlson = scored("charlson", "charlson"), charlson_quan = scored("charlson", "quan"),
    elixhauser = scored("elixhauser", "vw"), elixhauser_count = scored("elixhauser", NULL)
  )
}
jsonlite::write_json(flagged, "codes.json", auto_unbox = TRUE, pretty = TRUE)
write.csv(do.call(rbind, patients), "patients.csv", row.names = FALSE, quote = FALSE)
