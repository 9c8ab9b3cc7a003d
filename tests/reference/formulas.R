# Writes formulas.json: R's answers for update.formula, Surv, strata and rcs.
# Run it in this folder, after make.R: Rscript formulas.R
# It needs R 4.5 with jsonlite, rms and survival.
suppressMessages({library(jsonlite); library(survival); library(rms)})
options(warn = -1)
d <- read.csv("sample.csv")
out <- list()

changes <- matrix(ncol = 2, byrow = TRUE, c(
  "y ~ a + b", ". ~ . + x", "y ~ a + b", "~ .^2", "y ~ a * b", ". ~ . - a:b", "y ~ a * b", ". ~ . - a",
  "y ~ a + b", "log(.) ~ .", "y ~ a + b - 1", ". ~ . + c", "y ~ a + b", ". ~ 0 + .", "y ~ a + b", ". ~ 1",
  "y ~ a", ". ~ . - a", "y ~ a - 1", ". ~ . - a", "y ~ a - 1", ". ~ . + 1", "y ~ a + offset(w) + b", ". ~ . + c",
  "y ~ a + offset(w)", ". ~ . - a", "y ~ a + b", ". ~ c * .", "y ~ a + b", ". ~ .:c", "y ~ a + b", ". ~ c / .",
  "y ~ a + (1 | g)", ". ~ . + b", "y ~ a + (1 | g)", ". ~ . - (1 | g)", "y ~ a + (a || g)", ". ~ . + (1 | h)",
  "y ~ a + b", ". ~ I(.)", "y + z ~ a", ". * 2 ~ .", "~ a", "y ~ . + b", "y ~ a", "~ b", "y ~ b:a + a + b", ". ~ .",
  "y ~ `a b` + c", ". ~ . + y", "Surv(t, s) ~ strata(g) + a", ". ~ . + poly(b, 2)"
))
out$update <- data.frame(old = changes[, 1], new = changes[, 2], result = apply(changes, 1, function(pair) {
  deparse1(update(as.formula(pair[1]), as.formula(pair[2])))
}))

out$surv <- sapply(simplify = FALSE, c(
  "Surv(y, sick)", "Surv(y, sick + 1)", "Surv(y, flag)", "Surv(y, m == 2)", "Surv(event = sick, time = y)", "Surv(y)",
  "survival::Surv(y, holes > 0, type = 'right')"
), function(text) unclass(eval(str2lang(text), d))[, 2])

out$strata <- sapply(simplify = FALSE, c(
  "u + strata(arm)", "u * strata(arm)", "arm * strata(m)", "u:strata(flag) + strata(flag)", "v + strata(arm, m) + strata(flag)"
), function(side) {
  fit <- coxph(as.formula(paste("Surv(y, sick) ~", side)), d, x = TRUE)
  list(names = I(colnames(fit$x)), sums = I(unname(colSums(fit$x))), strata = match(fit$strata, unique(fit$strata)))
})

# Each sample takes another of the rules for placing knots.
samples <- list(
  large = (1:130)^2, small = sqrt(1:40), tiny = 1:11, few_values = rep(1:7, 9), tied_low = c(rep(0, 30), 1:110),
  tied_high = c(1:40, rep(50, 20)), tied_ends = c(rep(0, 9), 1:50, rep(60, 9)),
  tied_inside = c(rep(0, 18), rep(1:3, 2), 4:9)
)
out$knots <- lapply(samples, function(x) list(x = x, knots = lapply(3:7, function(k) attr(rcs(x, k), "parms"))))
out$rcs <- sapply(simplify = FALSE, c("rcs(u)", "rcs(log(pop), 3) * arm", "rcs(holes, 4)", "rms::rcs(v, c(1, -1, 0))"), function(side) {
  x <- model.matrix(as.formula(paste("~", side)), d)
  list(names = colnames(x), sums = unname(colSums(x)))
})
dd <- datadist(d[c("u", "v")]); options(datadist = "dd")
out$rcs_predicted <- unname(predict(ols(y ~ rcs(u, 4) + rcs(v, 3), d[1:50, ]), transform(d[51:70, ], u = 1.5 * u)))

writeLines(toJSON(out, digits = 12, na = "null", auto_unbox = TRUE), "formulas.json")
