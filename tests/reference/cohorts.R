# Writes cohorts.json: what R gives for external validation, smooth calibration, subgroups and stability.
# Run it in this folder: Rscript cohorts.R
# It needs R 4.5 with jsonlite, metafor, pROC, rms and yardstick.
auto <- read.csv("../../rvalid/data/auto.csv")
auto$frugal <- as.integer(auto$mpg > 24)
old <- auto[seq(1, 392, 2), ]
new <- auto[seq(2, 392, 2), ]
fit <- glm(frugal ~ acceleration + factor(origin), binomial, old)
lp <- predict(fit, new)
p <- plogis(lp)
y <- new$frugal
out <- list(coefficients = as.list(coef(fit)), predicted = p)

v <- rms::val.prob(p, y, pl = FALSE)
null <- sum(dbinom(y, 1, mean(y), log = TRUE))
gain <- sum(dbinom(y, 1, p, log = TRUE)) - null
out$metrics <- list(ici = v[["Eavg"]], e90 = v[["E90"]], emax = v[["Emax"]],
                    dxy = 2 * as.numeric(pROC::auc(y, p, quiet = TRUE)) - 1,
                    oe_ratio = sum(y) / sum(p), scaled_brier = 1 - v[["Brier"]] / (mean(y) * (1 - mean(y))),
                    nagelkerke_r2 = expm1(-2 * gain / length(y)) / expm1(2 * null / length(y)))
distinct <- function(curve) lapply(curve, `[`, !duplicated(curve$x))
out$curve <- distinct(lowess(p, y, iter = 0))
line <- predict(lm(mpg ~ cylinders, old), new)
out$numeric_curve <- distinct(lowess(line, new$mpg, iter = 0))
out$mape <- yardstick::mape_vec(new$mpg, line)

out$slope <- coef(summary(glm(y ~ lp, binomial)))[, 1:2]
out$shifted <- fitted(glm(y ~ offset(lp), binomial))

era <- new$year %/% 3
rocs <- lapply(split(data.frame(y, p), era), function(s) pROC::roc(s$y, s$p, direction = "<", quiet = TRUE))
a <- sapply(rocs, function(r) as.numeric(pROC::auc(r)))
se <- sqrt(sapply(rocs, pROC::var))
out$by_era <- list(estimate = a, std_error = se, events = tapply(y, era, sum))
pooled <- function(effect, se, back) {
  m <- metafor::rma(effect, sei = se, method = "PM", test = "knha", control = list(tol = 1e-12))
  c(back(unlist(unclass(predict(m))[c("pred", "ci.lb", "ci.ub", "pi.lb", "pi.ub")])), m$tau2, m$I2)
}
out$pooled_auc <- pooled(qlogis(a), se / (a * (1 - a)), plogis)
ratios <- sapply(split(data.frame(y, p), era), function(s) {
  r <- sum(s$y) / sum(s$p)
  c(log(r), sd(s$y - r * s$p) / sqrt(nrow(s)) / mean(s$y))
})
out$pooled_oe <- pooled(ratios[1, ], ratios[2, ], exp)

set.seed(1)
draws <- replicate(10, sample(196, replace = TRUE))
again <- apply(draws, 2, function(i) predict(update(fit, data = old[i, ]), old, type = "response"))
out$stability <- list(low = apply(again, 1, quantile, 0.025), mean_change = rowMeans(abs(again - fitted(fit))))
at <- function(p, y) approx(lowess(p, y, iter = 0), xout = c(0.2, 0.4, 0.6), ties = mean)$y
gaps <- sapply(1:10, function(b) at(again[draws[, b], b], old$frugal[draws[, b]]) - at(again[, b], old$frugal))
out$corrected <- at(fitted(fit), old$frugal) - rowMeans(gaps)

jsonlite::write_json(out, "cohorts.json", auto_unbox = TRUE, digits = 10)
