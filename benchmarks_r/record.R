# Turns fits by folda, MASS and manova() into lists for reference.R to save.
# Row and group numbers start at 0, for Python. I() keeps a vector of one value an array.

# Posteriors are kept for a spread of rows: about 200 numbers a fit.
some_rows <- function(posterior) {
  rows <- which(complete.cases(posterior))
  size <- min(length(rows), ceiling(200 / ncol(posterior)))
  rows[round(seq(1, length(rows), length.out = size))]
}

# qda(CV = TRUE) underflows to NaN for a case far from every group. Its class is saved as -1.
predictions <- function(classes, posterior, rows = seq_along(classes)) {
  kept <- some_rows(posterior)
  list(
    classes = I(match(classes, colnames(posterior), nomatch = 0) - 1),
    rows = I(rows[kept] - 1),
    posterior = unname(posterior[kept, , drop = FALSE])
  )
}

# Fits without the rows in `held_out`, and predicts every row.
record_folda <- function(set, subsetMethod = "forward", testStat = "Pillai", alpha = 0.1,
                         correction = TRUE, prior = NULL, misClassCost = NULL,
                         missingMethod = c("medianFlag", "newLevel"), held_out = integer()) {
  arguments <- mget(c(
    "subsetMethod", "testStat", "alpha", "correction", "prior", "misClassCost", "missingMethod"
  ))
  train <- setdiff(seq_along(set$y), held_out)
  fit <- do.call(folda, c(list(set$x[train, ], set$y[train]), arguments))
  steps <- fit$forwardInfo[fit$forwardInfo$var != "", ] # Blank if folda gives up at once.
  c(
    arguments,
    list(
      held_out = I(held_out - 1),
      forwardInfo = if (subsetMethod == "forward") lapply(steps, I),
      stopInfo = fit$stopInfo
    ),
    predictions(predict(fit, set$x), predict(fit, set$x, type = "prob"))
  )
}

# `method` is lda or qda. Both leave out incomplete rows.
record_mass <- function(method, set, terms = ".", prior = NULL) {
  formula <- paste(set$response, "~", terms)
  arguments <- list(as.formula(formula), set$data)
  arguments$prior <- prior
  rows <- as.integer(rownames(model.frame(arguments[[1]], set$data)))
  fit <- do.call(method, arguments)
  fitted <- predict(fit, set$data[rows, ])
  loo <- do.call(method, c(arguments, CV = TRUE))
  c(
    list(formula = formula, prior = prior),
    if (inherits(fit, "lda")) {
      list(svd = I(fit$svd), variables = I(rownames(fit$scaling)), scaling = unname(fit$scaling))
    },
    predictions(fitted$class, fitted$posterior, rows),
    list(loo = predictions(loo$class, loo$posterior, rows))
  )
}

record_manova <- function(set, terms = ".") {
  formula <- paste(set$response, "~", terms)
  frame <- model.frame(as.formula(formula), set$data)
  fit <- manova(model.matrix(terms(frame), frame)[, -1] ~ model.response(frame))
  tests <- sapply(c("Pillai", "Wilks", "Hotelling-Lawley", "Roy"), simplify = FALSE, \(test) {
    row <- summary(fit, test = test)$stats[1, -1]
    as.list(setNames(row, c("statistic", "F", "df1", "df2", "pvalue")))
  })
  list(formula = formula, tests = tests)
}

# Weighted by row number, so that a change of order shows. A factor counts as its codes.
checksum <- function(column) sum(as.numeric(column) * seq_along(column), na.rm = TRUE)

# jsonlite 1.8 stops at 15 significant digits, so numbers reach it as finished text.
exact <- function(x) {
  if (is.list(x)) return(lapply(x, exact))
  if (!is.numeric(x)) return(x)
  stopifnot(is.finite(x))
  brackets <- \(items) paste0("[", paste(items, collapse = ","), "]")
  text <- sprintf("%.17g", x)
  if (is.matrix(x)) text <- apply(matrix(text, nrow(x)), 1, brackets)
  if (length(x) != 1 || is.matrix(x) || inherits(x, "AsIs")) text <- brackets(text)
  structure(text, class = "json")
}

save_reference <- function(set, folda = list(), lda = list(), qda = list(), manova = list()) {
  packages <- sapply(c("folda", "MASS"), packageDescription, fields = "Version", simplify = FALSE)
  output <- list(
    versions = c(R = as.character(getRversion()), packages),
    response = set$response,
    levels = lapply(Filter(is.factor, set$data), levels),
    checksum = lapply(set$data, checksum),
    folda = folda, lda = lda, qda = qda, manova = manova
  )
  json <- jsonlite::toJSON(exact(output), auto_unbox = TRUE, json_verbatim = TRUE, null = "null")
  writeLines(json, file.path("tests", "reference", paste0(set$name, ".json")))
}
