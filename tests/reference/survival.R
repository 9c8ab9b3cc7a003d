# Writes survival.csv, which is simulated, and survival.json: what R gives for Cox models and their metrics.
# Run it in this folder: Rscript survival.R
# It needs R 4.5 with jsonlite, riskRegression and survival.
suppressMessages({library(survival); library(splines); library(jsonlite)})
options(warn = -1)

set.seed(5)
n <- 120
d <- data.frame(
  age = round(rnorm(n, 60, 10)), marker = round(rnorm(n), 1), treated = rbinom(n, 1, 0.5),
  stage = sample(c("I", "II", "III"), n, TRUE), site = sample(c("east", "west"), n, TRUE),
  wt = round(runif(n, 0.5, 3), 1), copies = sample(3, n, TRUE), known = round(runif(n), 2)
)
hazard <- exp(0.04 * (d$age - 60) + 0.6 * d$marker - 0.5 * d$treated + 0.4 * (d$stage == "III")) / 20
event <- ceiling(rexp(n, hazard))
lost <- ceiling(runif(n, 0, 60))
d$time <- pmin(event, lost)
d$status <- as.numeric(event <= lost)
d$exact <- d$time - round(runif(n), 4)
d$spared <- as.numeric(d$status == 0 & d$age < 58)
d$guess <- round(1 - exp(-12 * hazard * exp(rnorm(n, 0, 0.4))), 2)
write.csv(d, "survival.csv", row.names = FALSE)
horizon <- 12
out <- list()

train <- function(formula, rows, weights = "") {
  do.call(coxph, list(as.formula(formula), rows, weights = rows[[weights]], model = TRUE, x = TRUE))
}
risk <- function(fit, rows) {
  one <- function(i) summary(survfit(fit, rows[i, ], se.fit = FALSE), times = horizon, extend = TRUE)$surv
  1 - sapply(seq_len(nrow(rows)), one)
}
digest <- function(x) sum(x * sqrt(seq_along(x)))

fit_case <- function(formula, weights = "") {
  fit <- train(formula, d, weights)
  first <- summary(survfit(fit, d[1, ]), times = horizon)
  list(
    formula = formula, weights = weights, terms = I(names(coef(fit))), estimate = I(unname(coef(fit))),
    std_error = I(unname(sqrt(diag(vcov(fit))))), log_lik = fit$loglik, aic = AIC(fit), bic = BIC(fit),
    wald = unname(fit$wald.test), score = fit$score, concordance = unname(fit$concordance[c("concordance", "std")]),
    linear = unname(predict(fit, d[1:6, ])), se_fit = unname(predict(fit, d[1:6, ], se.fit = TRUE)$se.fit),
    first_risk = unname(with(first, c(std.err, 1 - upper, 1 - lower))),
    risk = risk(fit, d[1:6, ]), martingale = digest(residuals(fit)), deviance = digest(residuals(fit, "deviance"))
  )
}
out$fits <- list(
  plain = fit_case("Surv(time, status) ~ age + marker + treated"),
  untied = fit_case("Surv(exact, status) ~ age + marker + treated"),
  strata = fit_case("Surv(time, status) ~ age + marker + treated + strata(site)"),
  counts = fit_case("Surv(time, status) ~ age + marker + treated", "copies"),
  weighted = fit_case("Surv(time, status) ~ age + marker + treated + strata(site)", "wt"),
  offset = fit_case("Surv(time, status) ~ age + marker + treated + offset(known)", "wt"),
  strata_offset = fit_case("Surv(time, status) ~ age + marker + treated + offset(known) + strata(site)", "wt"),
  monotone = fit_case("Surv(time, status) ~ age + spared"),
  splines = fit_case("Surv(time, status == 1) ~ ns(age, 3) + stage * treated"),
  two_strata = fit_case("Surv(time, status) ~ poly(age, 2) + marker + strata(site, treated)"),
  no_intercept = fit_case("Surv(time, status) ~ stage + marker - 1")
)

scores <- function(rows, p) {
  y <- Surv(rows$time, rows$status)
  weighted <- riskRegression::Score(list(as.matrix(p)), Surv(time, status) ~ 1, rows, times = horizon, null.model = FALSE)
  pairs <- concordance(y ~ p, reverse = TRUE)
  curve <- summary(survfit(y ~ 1), times = horizon)
  slope <- coxph(Surv(pmin(time, horizon), status * (time <= horizon)) ~ log(-log1p(-p)), rows, robust = TRUE)
  list(
    concordance = c(pairs$concordance, sqrt(pairs$var)), auc = unlist(weighted$AUC$score[, c("AUC", "se")]),
    brier = unlist(weighted$Brier$score[, c("Brier", "se")]), risk = c(1 - curve$surv, curve$std.err),
    oe_ratio = (1 - curve$surv) / mean(p), calibration_slope = c(coef(slope), sqrt(vcov(slope)))
  )
}
out$guess <- scores(d, d$guess)
out$guess_untied <- scores(transform(d, time = exact), d$guess)
out$weighted <- list(
  concordance = concordance(Surv(time, status) ~ guess, d, weights = wt, reverse = TRUE)$concordance,
  risk = 1 - summary(survfit(Surv(time, status) ~ 1, d, weights = wt), times = horizon)$surv,
  calibration_slope = unname(coef(coxph(Surv(pmin(time, horizon), status * (time <= horizon)) ~ log(-log1p(-guess)), d, weights = wt)))
)

observed <- function(rows) 1 - summary(survfit(Surv(time, status) ~ 1, rows), times = horizon, extend = TRUE)$surv
out$bins <- unname(sapply(split(d, cut(d$guess, c(0, 0.3, 0.6, 1))), observed))
out$net_benefit <- sapply(c(0.2, 0.5), function(threshold) {
  treated <- observed(d[d$guess >= threshold, ])
  mean(d$guess >= threshold) * (treated - (1 - treated) * threshold / (1 - threshold))
})

writeLines(toJSON(out, auto_unbox = TRUE, digits = I(12), na = "null", pretty = TRUE), "survival.json")
