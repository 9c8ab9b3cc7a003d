# R's answers for negative binomial fits, profile intervals and the bias adjustment, on simulated data.
# Run from this folder: Rscript linear.R
library(MASS)
set.seed(4)
n <- 120
d <- data.frame(x = round(rnorm(n), 2), g = sample(c("a", "b", "c"), n, TRUE), years = round(runif(n, 1, 5), 1),
                w = sample(1:3, n, TRUE), fold = rep(1:4, length.out = n))
d$visits <- rnbinom(n, size = 1.5, mu = d$years * exp(0.4 * d$x + (d$g == "b") / 2))
d$sparse <- rnbinom(n, size = 0.1, mu = exp(d$x / 2))
d$mild <- rnbinom(n, size = 40, mu = 30 * exp(d$x / 5))
d$y <- round(d$x + rnorm(n), 2)

negative_binomial <- function(formula, link = "log", weights = "") {
  train <- function(rows) {
    arguments <- list(as.formula(formula), rows, link = as.name(link), control = glm.control(1e-12, 200))
    if (weights != "") arguments$weights <- rows[[weights]]
    do.call(glm.nb, arguments)
  }
  fit <- train(d)
  held_out <- numeric(n)
  for (k in 1:4) held_out[d$fold == k] <- predict(train(d[d$fold != k, ]), d[d$fold == k, ], type = "response")
  list(formula = formula, link = link, weights = weights, estimate = coef(fit), std_error = sqrt(diag(vcov(fit))),
       limits = suppressMessages(confint(fit)), held_out = held_out,
       glance = list(theta = fit$theta, theta_std_error = fit$SE.theta, aic = AIC(fit), bic = BIC(fit),
                     deviance = deviance(fit), null_deviance = fit$null.deviance))
}

adjusted <- function(fit, cost, k = n) {
  set.seed(1)
  boot::cv.glm(d, fit, cost, k)$delta[2]
}
weighted <- glm(y ~ x + g + offset(years / 10), data = d, weights = w)
logistic <- glm(I(y > 0) ~ x, binomial, d)

answers <- list(
  data = d,
  negative_binomial = list(
    negative_binomial("visits ~ x + g + offset(log(years))"),
    negative_binomial("visits ~ splines::ns(x, 2)", weights = "w"),
    negative_binomial("sparse ~ x"),
    negative_binomial("mild ~ x", "sqrt")
  ),
  adjusted = list(
    mse = adjusted(weighted, function(y, p) mean((y - p)^2)),
    mae = adjusted(weighted, function(y, p) mean(abs(y - p))),
    cost = adjusted(logistic, function(y, p) mean(abs(y - p) > 0.5)),
    median = adjusted(glm(y ~ x, data = d), function(y, p) median(abs(y - p)), 7)
  ),
  weighted_anova = anova(lm(y ~ poly(x, 2) * g, d, weights = w))[["Sum Sq"]]
)
jsonlite::write_json(answers, "linear.json", digits = NA, auto_unbox = TRUE, dataframe = "columns")
