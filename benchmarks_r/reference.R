# Writes tests/reference/*.json, the R output that tests/test_r_parity.py compares with.
#
#   Rscript benchmarks_r/reference.R
#
# Run it from the repository root. It needs folda, MASS and jsonlite, and takes its data from
# tests/real_data.py: set PYTHON if `python` lacks discrim's test dependencies.

library(folda)
library(MASS)
source("benchmarks_r/record.R")

invisible(Sys.setlocale("LC_COLLATE", "C")) # Sorts levels as Python does.
set.seed(1) # MASS breaks near ties between classes at random.
stopifnot(system2(Sys.getenv("PYTHON", "python"), c("tests/real_data.py", shQuote(tempdir()))) == 0)

read_set <- function(name, response) {
  data <- read.csv(file.path(tempdir(), paste0(name, ".csv")), stringsAsFactors = TRUE)
  y <- data[[response]] <- factor(data[[response]])
  list(name = name, response = response, data = data, x = data[names(data) != response], y = y)
}

every_fifth <- function(set) seq(5, length(set$y), by = 5)

# Unequal priors, and costs that differ from their transpose.
rising_prior <- function(set) prop.table(seq_len(nlevels(set$y)))
uneven_costs <- function(set) {
  groups <- seq_len(nlevels(set$y))
  outer(groups, groups, \(predicted, true) (predicted != true) * (1 + 4 * (predicted > true)))
}

# Both criteria, with and without correction, and then every variable.
basic_runs <- function(set) {
  list(
    record_folda(set),
    record_folda(set, correction = FALSE),
    record_folda(set, testStat = "Wilks"),
    record_folda(set, testStat = "Wilks", correction = FALSE),
    record_folda(set, "all"),
    record_folda(set, "all", held_out = every_fifth(set))
  )
}

option_runs <- function(set) {
  list(
    record_folda(set, alpha = 0.01),
    record_folda(set, alpha = 0.5, held_out = every_fifth(set)),
    record_folda(set, testStat = "Wilks", alpha = 0.001),
    record_folda(set, prior = rising_prior(set)),
    record_folda(set, misClassCost = uneven_costs(set)),
    record_folda(set, "all", prior = rising_prior(set), misClassCost = uneven_costs(set))
  )
}

# Each choice both with selection and with every column, where a wrong fill or flag must show.
imputation_runs <- function(set, numeric, categorical) {
  choices <- expand.grid(numeric, categorical, stringsAsFactors = FALSE)
  do.call(c, lapply(seq_len(nrow(choices)), \(i) {
    method <- unlist(choices[i, ], use.names = FALSE)
    list(
      record_folda(set, alpha = 0.3, correction = FALSE, missingMethod = method),
      record_folda(set, "all", missingMethod = method, held_out = every_fifth(set))
    )
  }))
}

# alpha = 1 admits every variable, so selection has to stop for some other reason.
exhaustive_runs <- function(set) {
  lapply(c("Pillai", "Wilks"), \(test) {
    record_folda(set, testStat = test, alpha = 1, correction = FALSE)
  })
}

mass_runs <- function(method, set, terms = ".") {
  list(record_mass(method, set, terms), record_mass(method, set, terms, rising_prior(set)))
}

save_all <- function(set, folda, qda_terms = ".") {
  save_reference(
    set,
    folda = c(basic_runs(set), folda),
    lda = mass_runs(lda, set),
    qda = mass_runs(qda, set, qda_terms),
    manova = list(record_manova(set))
  )
}

all_numeric <- c("mean", "median", "meanFlag", "medianFlag")
all_categorical <- c("mode", "modeFlag", "newLevel")

# Two groups
set <- read_set("birthwt", "low")
save_all(set, option_runs(set))
set <- read_set("brca", "y")
save_all(set, option_runs(set))
set <- read_set("pima", "type")
save_all(set, imputation_runs(set, all_numeric, "newLevel"))
set <- read_set("smarket", "Direction") # Nothing enters.
save_all(set, list())

# Three groups
set <- read_set("iris", "Species")
one_case_a_group <- record_folda(set, held_out = which(duplicated(set$y)))
save_all(set, c(option_runs(set), list(one_case_a_group)))
set <- read_set("penguins", "species")
save_all(
  set,
  c(option_runs(set), exhaustive_runs(set), imputation_runs(set, "meanFlag", all_categorical)),
  qda_terms = ". - island" # Two species live on one island each.
)
set <- read_set("survey", "Exer")
save_all(set, imputation_runs(set, all_numeric, all_categorical), "Sex + Pulse + Height + Age")

# Many groups
set <- read_set("crabs", "form")
save_all(set, list())
set <- read_set("glass", "type")
save_all(set, option_runs(set), qda_terms = "RI + Na + Al + Si + Ca") # One group has nine cases.
set <- read_set("olive_area", "area")
save_all(set, list(), qda_terms = ". - eicosenoic")
set <- read_set("skulls", "epoch")
save_all(set, option_runs(set))

# Collinear dummies, perfect separation, and more variables than cases
set <- read_set("mpg_cyl", "cyl")
terms <- "displ + year + drv + cty + hwy"
save_reference(
  set,
  folda = c(basic_runs(set), option_runs(set)),
  lda = mass_runs(lda, set, terms),
  manova = list(record_manova(set, terms))
)
set <- read_set("mpg_model", "model")
save_reference(set, folda = basic_runs(set))
set <- read_set("olive_region", "region") # The areas lie within the regions.
save_reference(set, folda = basic_runs(set))
set <- read_set("nci60", "labs")
save_reference(set, folda = c(basic_runs(set), exhaustive_runs(set)))
