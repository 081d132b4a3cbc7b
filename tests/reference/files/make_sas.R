# Writes claims.sas7bdat, a format that no Python library writes. Needs haven. Run it in this folder.
claims <- data.frame(
  ID = c(1, 2, 3),
  code = c("250.00", "001 ", ""),
  day = as.Date(c("2015-01-02", NA, NA)),
  arm = c(1, 0, 0),
  age = c(0, NA, 1 / 3)
)
haven::write_sas(claims, "claims.sas7bdat")
