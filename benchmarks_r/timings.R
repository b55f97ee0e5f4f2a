# Times one job in R for benchmark.py:  Rscript timings.R FOLDER JOB
# FOLDER holds the data, and receives the median seconds, the peak megabytes and the answer.
suppressMessages({
  library(folda)
  library(MASS)
})
arguments <- commandArgs(trailingOnly = TRUE)
file <- function(name) file.path(arguments[1], name)
shape <- scan(file("shape.txt"), quiet = TRUE)
x <- as.data.frame(matrix(readBin(file("x.bin"), "double", prod(shape)), shape[1]))
names(x) <- paste0("x", seq_along(x))
group <- factor(readBin(file("group.bin"), "integer", shape[1]))

wide <- if (shape[2] > shape[1]) as.matrix(x)

tuned_logistic <- function(alpha) {
  list(lambda = glmnet::cv.glmnet(wide, group, family = "multinomial", alpha = alpha)$lambda.min)
}

stratified_folds <- function() {
  folds <- integer(length(group))
  folds[order(group, runif(length(group)))] <- seq_along(group) %% 10
  folds
}

jobs <- list(
  folda = function() {
    fit <- folda(x, group)
    list(variables = I(fit$forwardInfo$var), statistic = I(fit$forwardInfo$statOverall),
         hit_rate = sum(diag(fit$confusionMatrix)) / length(group))
  },
  folda_cv = function() {
    hits <- replicate(20, {
      folds <- stratified_folds()
      sum(sapply(0:9, function(fold) {
        out <- folds == fold
        sum(predict(folda(x[!out, ], group[!out]), x[out, ]) == group[out])
      }))
    })
    list(hit_rate = mean(hits) / length(group))
  },
  lda = function() {
    fit <- suppressWarnings(lda(x, group))
    list(posterior = head(predict(fit, x)$posterior, 200))
  },
  lda_loo = function() list(posterior = head(lda(x, group, CV = TRUE)$posterior, 200)),
  lda_loo_formula = function() {
    list(posterior = head(lda(group ~ ., x, CV = TRUE)$posterior, 200))
  },
  qda_loo = function() list(posterior = head(qda(x, group, CV = TRUE)$posterior, 200)),
  sda = function() list(n = length(sda::sda(wide, group, verbose = FALSE)$alpha)),
  ridge = function() tuned_logistic(0),
  lasso = function() tuned_logistic(1)
)

set.seed(1)
before <- sum(gc(reset = TRUE)[, 2])
seconds <- numeric()
while (sum(seconds) < 3 && length(seconds) < 200) {
  start <- Sys.time()
  answer <- jobs[[arguments[2]]]()
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
answer$megabytes <- sum(gc()[, 6]) - before
answer$seconds <- median(seconds)
jsonlite::write_json(answer, file("answer.json"), digits = NA, auto_unbox = TRUE)
