# Writes classes.json: what R gives for models and metrics of three or more classes, and the sizes of a forest's trees.
# Run it in this folder, in a UTF-8 locale: Rscript classes.R
# It needs R 4.5 with jsonlite, MASS, nnet, randomForest and yardstick.
suppressMessages({library(splines); library(yardstick)})
icuSetCollate(locale = "en_US")
options(warn = -1)

d <- read.csv("sample.csv", stringsAsFactors = TRUE)
d$dose <- ordered(d$dose, c("low", "mid", "high"))
auto <- read.csv("../../rvalid/data/auto.csv")
out <- list()

train <- function(model, formula, data, weights) {
  settings <- if (model == "polr") list(control = list(reltol = 1e-15, maxit = 5000))
              else list(reltol = 1e-15, maxit = 5000, trace = FALSE)
  if (nzchar(weights)) settings$weights <- data[[weights]]
  fit <- if (model == "polr") MASS::polr else nnet::multinom
  do.call(fit, c(list(as.formula(formula), data, Hess = TRUE), settings))
}

fit_case <- function(model, formula, weights = "") {
  m <- train(model, formula, d, weights)
  list(model = model, formula = formula, weights = weights, term = rownames(vcov(m)),
       estimate = if (model == "polr") c(coef(m), m$zeta) else as.vector(t(coef(m))),
       std_error = sqrt(diag(vcov(m))), deviance = deviance(m), aic = AIC(m), bic = BIC(m), fitted = head(fitted(m), 4))
}
out$fits <- list(
  fit_case("multinom", "site ~ u + arm"),
  fit_case("multinom", "factor(m) ~ poly(v, 2) + flag", "wt"),
  fit_case("multinom", "dose ~ u + arm - 1"),
  fit_case("multinom", "site ~ 1"),
  fit_case("polr", "dose ~ u + arm"),
  fit_case("polr", "cut(y, c(0, 1.2, 1.8, 2.5, 99)) ~ ns(u, 2) + site * v", "m"),
  fit_case("polr", "factor(m) ~ u + offset(v / 2)"),
  fit_case("polr", "dose ~ 1")
)

limits_case <- function(model, formula, weights = "") {
  m <- train(model, formula, d, weights)
  limits <- if (model == "polr") confint(m) else do.call(rbind, asplit(confint(m), 3))
  without <- function(term) train(model, paste(formula, "-", term), d, weights)
  dropped <- sapply(labels(terms(m)), function(term) deviance(without(term)) - deviance(m))
  list(model = model, formula = formula, weights = weights, limits = limits, dropped = dropped)
}
out$limits <- list(limits_case("multinom", "site ~ u + arm"), limits_case("polr", "dose ~ u + site + flag", "m"))

scores <- function(actual, p) {
  called <- factor(levels(actual)[max.col(p, "first")], levels(actual))
  of_labels <- list(
    accuracy = accuracy_vec, kappa = kap_vec, mcc = mcc_vec, precision = precision_vec, recall = recall_vec,
    specificity = spec_vec, npv = npv_vec, f1 = f_meas_vec, balanced_accuracy = bal_accuracy_vec,
    weighted_kappa = function(...) kap_vec(..., weighting = "quadratic")
  )
  of_probabilities <- list(
    auc = roc_auc_vec, average_precision = average_precision_vec, brier = brier_class_vec, log_loss = mn_log_loss_vec,
    rps = function(actual, p) mean(sapply(1:3, function(k) {
      brier_class_vec(factor(as.integer(actual) > k), rowSums(p[, 1:k, drop = FALSE]))
    }))
  )
  c(lapply(of_labels, function(f) f(actual, called)), lapply(of_probabilities, function(f) f(actual, p)))
}

# Probabilities in twentieths have ties. The fourth class is never called when its column is shrunk.
set.seed(5)
actual <- factor(d$m)
p <- t(sapply(d$m, function(k) rmultinom(1, 16, 2 + (1:4 == k)) + 1)) / 20
shrunk <- prop.table(sweep(p, 2, c(1, 1, 1, 0.125), "*"), 1)
copies <- rep(seq_len(nrow(d)), d$trials)
out$metrics <- list(
  probabilities = p, plain = scores(actual, p), weighted = scores(actual[copies], p[copies, ]),
  never_called = scores(actual, shrunk)[c("precision", "recall", "specificity", "f1", "kappa", "mcc")]
)

set.seed(1)
leaves <- function(formula, nodesize) {
  mean(randomForest::treesize(randomForest::randomForest(formula, auto, nodesize = nodesize, ntree = 1000)))
}
out$leaves <- data.frame(nodesize = c(5, 20, 60))
out$leaves$regression <- sapply(out$leaves$nodesize, leaves, formula = mpg ~ weight)
out$leaves$classes <- sapply(out$leaves$nodesize, leaves, formula = factor(origin) ~ weight)
out$forest_error <- mean(replicate(10, {
  randomForest::randomForest(factor(origin) ~ mpg + weight + horsepower + displacement, auto)$err.rate[500, "OOB"]
}))

as_json <- function(x) jsonlite::toJSON(x, auto_unbox = TRUE, digits = I(10), na = "null")
writeLines(c("{", paste(sprintf('"%s": %s', names(out), sapply(out, as_json)), collapse = ",\n"), "}"), "classes.json")
