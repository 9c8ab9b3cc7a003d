# mgcv's and leaps's answers, for tests/models/gam and tests/models/regsubsets. Run it from this folder.
suppressMessages({library(mgcv); library(leaps); library(MASS); library(jsonlite)})

set.seed(1)
n <- 150
d <- data.frame(x = runif(n), z = rnorm(n), u = rlnorm(n), v = rnorm(n, 1), w = runif(n, 0.5, 3))
d <- transform(round(d, 3), month = sample(12, n, TRUE), trials = sample(3:9, n, TRUE), g = sample(letters[1:3], n, TRUE))
signal <- with(d, 0.7 * sin(5 * x) + 0.3 * z + 0.4 * cos(month / 2) + 0.5 * (g == "b") * x + 0.15 * log(u))
d$y <- round(signal + rnorm(n, sd = 0.4), 3)
d$sick <- rbinom(n, 1, plogis(2 * signal))
d$count <- rpois(n, d$w * exp(signal + 0.5))
d$cost <- round(rgamma(n, 8, 8 / exp(signal / 2 + 1)), 3)
d$wins <- rbinom(n, d$trials, plogis(signal))
write.csv(d, "smooths.csv", row.names = FALSE, quote = FALSE)
d$g <- factor(d$g)

# Some rows lie beyond the training rows, and between the months.
new <- transform(d[1:8, ], x = seq(-0.2, 1.2, length.out = 8), u = 3 * u, month = month + 3.5)

additive <- function(formula, family = "gaussian", link = "identity", method = "REML", weights = "") {
  d$prior <- if (weights == "") 1 else d[[weights]]
  fit <- gam(as.formula(formula), get(family)(link = link), d, weights = prior, method = method)
  found <- summary(fit)
  predicted <- predict(fit, new, se.fit = TRUE)
  list(formula = formula, family = family, link = link, method = method, weights = weights,
       fitted = fitted(fit)[1:12], link_new = as.vector(predicted$fit), se_new = as.vector(predicted$se.fit),
       edf = I(found$edf), ref_df = I(found$s.table[, 2]), p_value = I(found$s.table[, 4]),
       estimate = I(found$p.table[, 1]), std_error = I(found$p.table[, 2]), deviance = deviance(fit),
       dispersion = fit$sig2, adj_r_squared = found$r.sq, deviance_explained = found$dev.expl, aic = AIC(fit))
}
gams <- list(
  additive("y ~ s(x) + s(z) + s(u)"),
  additive("y ~ s(x) + g", method = "GCV.Cp", weights = "w"),
  additive("y ~ g + s(x, by = g) + z"),
  additive("y ~ s(x) + s(x, by = ordered(g), k = 5) + g"),
  additive("y ~ s(x) + s(z, by = v)"),
  additive("y ~ s(x, z)", method = "GCV.Cp"),
  additive("y ~ s(x, bs = 'cr') + s(month, bs = 'cc', k = 7) + s(log(u), bs = 'cr', k = 5)"),
  additive("y ~ s(trials, k = 7) + s(month, k = 3) + s(x, k = 25)"),
  additive("sick ~ s(x) + z", "binomial", "logit", "GCV.Cp"),
  additive("sick ~ s(x) + s(month)", "binomial", "probit"),
  additive("cbind(wins, trials - wins) ~ s(x) + s(month)", "binomial", "cloglog", "GCV.Cp"),
  additive("count ~ s(x) + s(month) + offset(log(w))", "poisson", "log"),
  additive("count ~ s(x) + z", "quasipoisson", "log", "GCV.Cp"),
  additive("cost ~ s(x) + s(month)", "Gamma", "log"),
  additive("cost ~ s(x) + z", "Gamma", "inverse", weights = "w"),
  additive("cost ~ s(x) + z", "inverse.gaussian", "log")
)

# More distinct values than there may be knots, from arithmetic that Python can repeat.
i <- 1:2300
many <- data.frame(x = (i * 0.6180339887) %% 1, z = (i * 0.4142135624) %% 1 * 2)
many$y <- with(many, sin(9 * x) * z + cos(i^2))
capped <- lapply(c(curve = y ~ s(x), surface = y ~ s(x, z, k = 12)), function(f) fitted(gam(f, data = many))[1:12])

nested <- function(formulas, family, test) {
  table <- do.call(anova, c(lapply(formulas, gam, family, d), test = test))
  list(df_residual = table[["Resid. Df"]], deviance = table[["Resid. Dev"]], p_value = table[[ncol(table)]])
}
by_term <- anova(gam(y ~ g + z + s(x), data = d, method = "REML"))
terms <- predict(gam(y ~ s(x) + z, data = d, method = "REML"), data.frame(x = range(d$x), z = range(d$z)), type = "terms", se.fit = TRUE)

subsets <- function(method, weighted = FALSE, intercept = TRUE) {
  formula <- y ~ poly(x, 3, raw = TRUE) + z + u + v + month + count + cost + wins + trials + g
  fit <- regsubsets(formula, d, nvmax = 10, method = method, weights = if (weighted) d$w else rep(1, n), intercept = intercept)
  found <- summary(fit)
  list(method = method, weighted = weighted, intercept = intercept, rss = found$rss, adj_r_squared = found$adjr2,
       cp = found$cp, bic = found$bic, coef = as.list(coef(fit, which.min(found$bic))))
}

studentised <- list(
  lm = rstudent(lm(y ~ x + g, d, weights = w)), poisson = rstudent(glm(count ~ x + z, poisson, d)),
  Gamma = rstudent(glm(cost ~ x + z, Gamma, d)), glm_nb = rstudent(glm.nb(count ~ x + z, d))
)

write_json(list(
  gams = gams, capped = capped,
  gaussian_anova = nested(c(y ~ x, y ~ s(x), y ~ s(x) + s(u)), gaussian, "F"),
  binomial_anova = nested(c(sick ~ x + z, sick ~ s(x) + z), binomial, "Chisq"),
  by_term = list(statistic = by_term$pTerms.table[, 2], p_value = by_term$pTerms.table[, 3]),
  smooth_ends = list(estimate = terms$fit[, "s(x)"], std_error = terms$se.fit[, "s(x)"]),
  spline_ends = with(predict(lm(y ~ splines::ns(x, 4) + g, d), data.frame(x = range(d$x), g = "a"), type = "terms", se.fit = TRUE),
                     list(estimate = fit[, 1], std_error = se.fit[, 1])),
  subsets = list(subsets("exhaustive"), subsets("forward"), subsets("backward"),
                 subsets("exhaustive", weighted = TRUE), subsets("exhaustive", intercept = FALSE)),
  rstudent = lapply(studentised, head, 8),
  vcov = list(aliased = vcov(glm(count ~ x + I(2 * x) + z, poisson, d)), gam = vcov(gam(y ~ g + s(x), data = d, method = "REML"))[1:3, 1:3])
), "smooths.json", digits = I(9), auto_unbox = TRUE, na = "null")
