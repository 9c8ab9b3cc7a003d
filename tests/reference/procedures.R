# Writes procedures.json: R's answers for step, glmnet and Rubin's rules.
# Run it in this folder, after make.R: Rscript procedures.R
# It needs R 4.5 with glmnet 5, jsonlite, MASS, mice, nnet and survival.
suppressMessages({library(jsonlite); library(glmnet); library(MASS); library(nnet); library(survival)})
icuSetCollate(locale = "en_US")
options(warn = -1)
d <- read.csv("sample.csv")
d$dose <- ordered(d$dose, c("low", "mid", "high"))
digest <- function(x) sum(x * sqrt(seq_along(x)))
out <- list()

net <- function(formula, family, alpha, s, seed, weights = "", rows = 70) {
  frame <- model.frame(as.formula(formula), d[1:rows, ])
  x <- model.matrix(as.formula(formula), frame)
  intercept <- "(Intercept)" %in% colnames(x)
  if (intercept) x <- x[, -1]
  given <- list(x, model.response(frame), family = family, alpha = alpha, intercept = intercept, weights = d[[weights]],
                offset = model.offset(frame), control = list(thresh = 1e-20, maxit = 1e7))
  set.seed(seed)
  path <- do.call(cv.glmnet, given)
  coefficients <- function(fit, ...) { b <- as.vector(coef(fit, ...)); if (intercept) b else b[-1] }
  shown <- unique(round(seq(1, length(path$lambda), length.out = 6)))
  list(formula = formula, family = family, alpha = alpha, s = s, seed = seed, weights = weights, rows = rows,
       at_s = coefficients(do.call(glmnet, c(given, lambda = s))), at_min = coefficients(path, s = "lambda.min"),
       length = length(path$lambda), min = path$lambda.min, one_se = path$lambda.1se, shown = shown - 1,
       penalty = path$lambda[shown], estimate = path$cvm[shown], std_error = path$cvsd[shown],
       nonzero = unname(path$nzero[shown]))
}
out$glmnet <- list(
  net("y ~ u + v + site * arm + dose", "gaussian", 1, 0.05, 1),
  net("y ~ u + v + m + site + offset(wt / 5)", "gaussian", 0.5, 0.1, 2, "wt"),
  net("y ~ u + v + m + flag", "gaussian", 0, 0.5, 3),
  net("y ~ 0 + u + v + m", "gaussian", 1, 0.2, 4),
  net("y ~ (u + v + m + wt + trials + class + log + Petal.Width)^2", "gaussian", 0.8, 0.05, 5, rows = 25),
  net("sick ~ u + v + site + arm + m", "binomial", 1, 0.03, 6),
  net("sick ~ u + v + m + offset(wt - 1)", "binomial", 0.3, 0.05, 7, "trials"),
  net("cbind(trials - wins, wins) ~ u + v + site", "binomial", 1, 0.01, 8),
  net("visits ~ u + v + site + offset(log(trials))", "poisson", 1, 0.1, 9),
  net("visits ~ u * v + arm + m", "poisson", 0, 0.3, 10, "wt")
)

set.seed(1)
pool <- c("u", "v", "m", "site", "arm", "I(u + v)", "poly(wt, 2)", "u * arm", "site * v", "arm * site", "u * v * flag")
models <- list(
  c("y", "", ""), c("y", "gaussian", "identity"), c("sick", "binomial", "logit"), c("sick", "binomial", "probit"),
  c("cbind(wins, trials - wins)", "binomial", "logit"), c("visits", "poisson", "log"), c("y", "Gamma", "log"),
  c("y", "gaussian", "log"), c("y", "inverse.gaussian", "log")
)
out$step <- lapply(rep(models, 5), function(model) {
  start <- sample(pool, sample(0:4, 1))
  formula <- paste(model[1], "~", paste(c("1", start, if (runif(1) < 0.2) "offset(wt / 10)"), collapse = " + "))
  lower <- if (length(start) && runif(1) < 0.3) paste("~", start[1]) else "~ 1"
  upper <- paste("~", paste(sample(c(".", sample(pool, sample(0:3, 1)))), collapse = " + "))
  direction <- sample(c("both", "both", "backward", "forward"), 1)
  k <- sample(c(2, 2, 4, 1), 1)
  weights <- sample(c("", "", "m"), 1)
  given <- list(as.formula(formula), data = d, weights = d[[weights]])
  fit <- if (model[2] == "") do.call(lm, given) else do.call(glm, c(given, list(family = get(model[2])(model[3]))))
  chosen <- step(fit, list(lower = as.formula(lower), upper = as.formula(upper)), direction = direction, k = k, trace = 0)
  list(formula = formula, family = model[2], link = model[3], weights = weights, lower = lower, upper = upper,
       direction = direction, k = k, names = I(names(coef(chosen))), fitted = digest(fitted(chosen)))
})

# With a multinom, step ignores k when it ranks the terms, and stepAIC does not.
other <- function(model, formula, upper, k, search = step, lower = ~ 1) {
  fit <- eval(bquote(.(str2lang(model))(.(as.formula(formula)), data = d)))
  chosen <- search(fit, list(lower = lower, upper = as.formula(upper)), k = k, trace = 0)
  list(model = model, formula = formula, upper = upper, k = k, kept = I(attr(terms(chosen), "term.labels")))
}
out$step_others <- list(
  other("coxph", "Surv(y, sick) ~ u * v + site + m + wt + strata(arm)", "~ .", 2, lower = ~ strata(arm)),
  other("coxph", "Surv(y, sick) ~ m", "~ . + u * v + arm", 1),
  other("multinom", "site ~ u + arm + m + wt", "~ . + trials", 2),
  other("multinom", "site ~ arm * m + wt + trials", "~ .", 4, stepAIC),
  other("polr", "dose ~ u + v + arm + m + site", "~ .", 1),
  other("glm.nb", "visits ~ v + arm + m + site", "~ . + u", 2),
  other("glm.nb", "I(visits * m) ~ 1", "~ u", 13.5) # u would come in if its trial had a theta of its own.
)

estimates <- c(1.2, 1.5, 0.9, 1.4, 1.1)
std_errors <- c(0.30, 0.35, 0.28, 0.33, 0.31)
out$rubin <- lapply(c(27, Inf), function(df) {
  pooled <- mice::pool.scalar(estimates, std_errors^2, n = df + 3, k = 3)
  list(estimates = estimates, std_errors = std_errors, complete_df = as.character(df),
       estimate = pooled$qbar, std_error = sqrt(pooled$t), df = pooled$df)
})

lines <- sapply(names(out), function(name) {
  value <- function(x) toJSON(x, auto_unbox = TRUE, digits = I(10))
  if (!is.null(names(out[[name]]))) return(sprintf('"%s": %s', name, value(out[[name]])))
  sprintf('"%s": [\n%s]', name, paste(sapply(out[[name]], value), collapse = ",\n"))
})
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "procedures.json")
