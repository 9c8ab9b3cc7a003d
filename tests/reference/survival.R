# Writes survival.csv, which is simulated, and survival.json: what R gives for Cox models and their metrics.
# Run it in this folder: Rscript survival.R
# It needs R 4.5 with jsonlite, riskRegression, rms, sandwich and survival.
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
d$cause <- d$status * (1 + rbinom(n, 1, plogis(0.05 * (d$age - 60) - 0.8 * d$marker)))
d$causes <- d$cause + (d$cause == 2 & runif(n) < 0.5)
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
out$slope_error <- sqrt(vcov(coxph(Surv(pmin(time, horizon), status * (time <= horizon)) ~ log(-log1p(-guess)), d))[[1]])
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

horizons <- c(5, 12, 20)
plain <- train("Surv(time, status) ~ age + marker + treated", d)
curves <- summary(survfit(plain, d[1:4, ]), times = horizons)
out$horizons <- list(risk = t(1 - curves$surv), lwr = t(1 - curves$upper), se_fit = t(curves$std.err))
uno <- function(...) with(concordance(..., reverse = TRUE, timewt = "n/G2", ymax = horizon), c(concordance, sqrt(var)))
out$uno <- list(
  tied = uno(Surv(time, status) ~ guess, d), untied = uno(Surv(exact, status) ~ guess, d),
  weighted = with(concordance(Surv(time, status) ~ guess, d, weights = wt, reverse = TRUE, timewt = "n/G2", ymax = horizon), concordance)
)

# The smooth calibration curve at each patient's risk, from rows that are censored at the horizon.
d$link <- log(-log1p(-d$guess))
d$curved <- unclass(rms::rcs(d$link, 3))[, 2]
smooth <- function(fit) {
  seen <- summary(survfit(fit, d, se.fit = FALSE), times = horizon, extend = TRUE)$surv
  gaps <- abs(1 - as.vector(seen) - d$guess)
  list(curve = 1 - as.vector(seen)[1:8], distances = c(mean(gaps), quantile(gaps, 0.9), max(gaps)))
}
out$smooth <- smooth(coxph(Surv(pmin(time, horizon), status * (time <= horizon)) ~ link + curved, d))

Hist <- prodlim::Hist
causes <- function(time, status) data.frame(time = d[[time]], status = d[[status]], d[c("age", "marker", "site", "guess")])
incidence_case <- function(terms, time = "time", status = "cause", event = 1) {
  rows <- causes(time, status)
  fit <- do.call(riskRegression::CSC, list(as.formula(paste("Hist(time, status) ~", terms)), rows))
  list(
    formula = sprintf("Surv(%s, %s) ~ %s", time, status, terms), event = event, estimate = I(unname(coef(fit$models[[event]]))),
    risk = riskRegression::predictRisk(fit, rows[1:6, ], times = horizons, cause = event)
  )
}
out$incidence <- list(
  tied = incidence_case("age + marker"), second = incidence_case("age + marker", event = 2),
  untied = incidence_case("age + marker", "exact"), strata = incidence_case("age + marker + strata(site)"),
  three = incidence_case("age + marker", status = "causes", event = 3)
)
# riskRegression takes no weights, so this is the product limit of survfit's hazards.
weighted <- lapply(1:2, function(k) train(sprintf("Surv(time, cause == %d) ~ age + marker + offset(known)", k), d, "wt"))
out$weighted_incidence <- sapply(1:6, function(i) {
  curves <- lapply(weighted, survfit, d[i, ])
  steps <- sapply(curves, function(curve) diff(c(0, curve$cumhaz))[curve$time <= horizon])
  sum(steps[, 1] * head(c(1, cumprod(1 - rowSums(steps))), -1))
})
both <- coxph(Surv(time, factor(cause)) ~ age + marker, d, id = seq_len(n), ties = "efron")
out$all_causes <- c(both$loglik[2], AIC(both), BIC(both), both$nevent, both$concordance[["concordance"]])

competing_scores <- function(time) {
  rows <- causes(time, "cause")
  weighted <- riskRegression::Score(list(as.matrix(d$guess)), Hist(time, status) ~ 1, rows, times = horizon, cause = 1, null.model = FALSE)
  curve <- summary(survfit(Surv(time, factor(status)) ~ 1, rows), times = horizon)
  long <- finegray(Surv(time, factor(status)) ~ ., cbind(rows, d[c("link", "curved")]), etype = 1)
  long <- transform(long[long$fgstart < horizon, ], fgstatus = fgstatus * (fgstop <= horizon), fgstop = pmin(fgstop, horizon))
  values <- pseudo(do.call(survfit, list(Surv(time, factor(status)) ~ 1, rows)), times = horizon)[, 2]
  slope <- glm(values ~ d$link, gaussian(make.link("cloglog")), start = 0:1, control = list(epsilon = 1e-16, maxit = 200))
  c(smooth(coxph(Surv(fgstart, fgstop, fgstatus) ~ link + curved, long, weights = fgwt, robust = FALSE, model = TRUE)), list(
    auc = unlist(weighted$AUC$score[, c("AUC", "se")]), brier = unlist(weighted$Brier$score[, c("Brier", "se")]),
    risk = c(curve$pstate[, 2], curve$std.err[, 2]), calibration_slope = c(coef(slope)[2], sqrt(sandwich::sandwich(slope)[2, 2])),
    concordance = with(concordance(Surv(ifelse(status == 2, 999, time), status == 1) ~ guess, rows, reverse = TRUE), c(concordance, sqrt(var)))
  ))
}
out$competing <- list(time = competing_scores("time"), exact = competing_scores("exact"))
incidence <- function(rows) summary(survfit(Surv(time, factor(cause, 0:2)) ~ 1, rows), times = horizon, extend = TRUE)$pstate[, 2]
out$competing_bins <- unname(sapply(split(d, cut(d$guess, c(0, 0.3, 0.6, 1))), incidence))
out$competing_benefit <- sapply(c(0.2, 0.5), function(threshold) {
  treated <- incidence(d[d$guess >= threshold, ])
  mean(d$guess >= threshold) * (treated - (1 - treated) * threshold / (1 - threshold))
})

writeLines(toJSON(out, auto_unbox = TRUE, digits = I(12), na = "null", pretty = TRUE), "survival.json")
