# Writes fits.json: what R's anova, drop1, confint, AIC, BIC, vif, plot.lm and rolling_origin give.
# Run it in this folder, after make.R: Rscript fits.R
# It needs R 4.5 with car, jsonlite, lme4, MASS, nnet, rsample and survival.
suppressMessages({library(jsonlite); library(splines); library(survival); library(lme4); library(MASS); library(nnet)})
icuSetCollate(locale = "en_US")
options(warn = -1)
d <- read.csv("sample.csv")
d$dose <- ordered(d$dose, c("low", "mid", "high"))
d$site <- factor(d$site)
out <- list()

quietly <- function(value) { capture.output(value <- suppressMessages(value)); value }
columns <- function(table) c(list(rows = I(trimws(rownames(table)))), lapply(as.data.frame(table), I))
inflation <- function(fit) tryCatch(I(unname(as.matrix(quietly(car::vif(fit)))[, 1])), error = function(e) NULL)

# The call in rvalid, the call in R, the test, and a change that makes a smaller model.
case <- function(python, fit, test, change) {
  small <- quietly(update(fit, change))
  one <- tryCatch(columns(quietly(if (inherits(fit, "glm")) anova(fit, test = test) else anova(fit))), error = function(e) NULL)
  two <- quietly(if (class(fit)[1] == "glm") anova(small, fit, test = test) else anova(small, fit))
  dropped <- if (!inherits(fit, "multinom")) columns(quietly(drop1(fit, test = test)))
  list(call = python, change = change, sequential = one, two = columns(two), drop1 = dropped,
       criteria = c(AIC(fit), BIC(fit)), vif = if (!inherits(fit, "multinom")) inflation(fit), fitted = head(unname(fitted(fit)), 4))
}
out$regressions <- list(
  case("lm('y ~ u + site * v', d)", lm(y ~ u + site * v, d), "F", ". ~ u"),
  case("lm('y ~ ns(u, 3) + holes + dose', d, weights='wt * (m > 1)')", lm(y ~ ns(u, 3) + holes + dose, d, weights = wt * (m > 1)), "F", ". ~ . - dose"),
  case("lm('y ~ u + I(2 * u) + site', d)", lm(y ~ u + I(2 * u) + site, d), "F", ". ~ u"),
  case("lm('y ~ 0 + site + arm + offset(v)', d)", lm(y ~ 0 + site + arm + offset(v), d), "F", ". ~ . - arm"),
  case("lm('y ~ poly(u, 2) + v', d, subset='m != 2')", lm(y ~ poly(u, 2) + v, d, subset = m != 2), "F", ". ~ . - v"),
  case("glm('sick ~ u + v + site', binomial, d)", glm(sick ~ u + v + site, binomial, d), "Chisq", ". ~ . - site"),
  case("glm('cbind(wins, trials - wins) ~ u * arm', binomial, d)", glm(cbind(wins, trials - wins) ~ u * arm, binomial, d), "Chisq", ". ~ u"),
  case("glm('visits ~ u + site', poisson, d, offset='log(trials)')", glm(visits ~ u + site, poisson, d, offset = log(trials)), "Chisq", ". ~ u"),
  case("glm('visits ~ 0 + u + site', quasipoisson, d)", glm(visits ~ 0 + u + site, quasipoisson, d), "F", ". ~ . - u"),
  case("glm('y ~ u + site + v', Gamma('log'), d)", glm(y ~ u + site + v, Gamma("log"), d), "F", ". ~ u"),
  case("glm('y ~ u + site + v', gaussian, d)", glm(y ~ u + site + v, gaussian, d), "F", ". ~ u")
)
out$others <- list(
  glm_nb = case("glm_nb('visits ~ u + site', d)", glm.nb(visits ~ u + site, d), "Chisq", ". ~ u"),
  coxph = case("coxph('Surv(y, sick) ~ u + site + v + strata(arm)', d)", coxph(Surv(y, sick) ~ u + site + v + strata(arm), d), "Chisq", ". ~ . - site"),
  weighted_coxph = case("coxph('Surv(y, sick) ~ u + arm', d, weights='m', offset='v')", coxph(Surv(y, sick) ~ u + arm + offset(v), d, weights = m), "Chisq", ". ~ . - arm"),
  multinom = case("multinom('site ~ u + arm', d)", quietly(multinom(site ~ u + arm, d, reltol = 1e-14)), "Chisq", ". ~ u"),
  polr = case("polr('dose ~ u + site + v', d)", polr(dose ~ u + site + v, d, Hess = TRUE, control = list(reltol = 1e-14)), "Chisq", ". ~ u"),
  lmer = case("lmer('y ~ v + site + (1 | round(u))', d)", lmer(y ~ v + site + (1 | ru), transform(d, ru = round(u))), "Chisq", ". ~ . - site"),
  glmer = case("glmer('visits ~ u + site + (1 | trials)', poisson, d)", glmer(visits ~ u + site + (1 | trials), d, poisson), "Chisq", ". ~ . - site")
)
# anova.coxph forgets the weights in the fits between the null and the whole.
out$others$weighted_coxph["sequential"] <- list(NULL)
out$three <- columns(anova(lm(y ~ u, d), lm(y ~ u + site * v, d), lm(y ~ u + site, d)))
out$mixed_and_plain <- columns(quietly(anova(glmer(visits ~ u + (1 | trials), d, poisson), glm(visits ~ u, poisson, d))))

# The points of plot.lm's four panels.
panels <- function(fit) {
  general <- inherits(fit, "glm")
  x <- unname(predict(fit)); residual <- unname(residuals(fit, if (general) "pearson" else "response"))
  standard <- unname(if (general) rstandard(fit, type = "pearson") else rstandard(fit))
  quantiles <- if (general) qnorm((ppoints(length(x)) + 1) / 2) else qnorm(ppoints(length(x)))
  list(fitted = x, residual = residual, standard = standard, leverage = unname(hatvalues(fit)), cooks = unname(cooks.distance(fit)),
       quantiles = quantiles, ordered = unname(sort(if (general) abs(rstandard(fit)) else standard)),
       smooth = lowess(x, residual, iter = if (general) 0 else 3)$y)
}
out$panels <- list(lm = panels(lm(y ~ u + site, d)), glm = panels(glm(visits ~ u + v, poisson, d)))

out$rolling <- lapply(list(c(40, 1, 0, 1), c(30, 7, 6, 1), c(25, 5, 2, 0)), function(a) {
  cuts <- rsample::rolling_origin(d, initial = a[1], assess = a[2], skip = a[3], cumulative = a[4] == 1)$splits
  list(initial = a[1], assess = a[2], skip = a[3], cumulative = a[4] == 1, n_train = sapply(cuts, function(s) length(s$in_id)),
       mse = sapply(cuts, function(s) with(rsample::assessment(s), mean((y - predict(lm(y ~ u + v, rsample::analysis(s)), data.frame(u, v)))^2))))
})

writeLines(toJSON(out, digits = 10, na = "null", null = "null", auto_unbox = TRUE), "fits.json")
