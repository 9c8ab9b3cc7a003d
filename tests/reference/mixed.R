# Writes clusters.csv, which is simulated, and mixed.json: what lme4 gives for it.
# Run it in this folder: Rscript mixed.R
# It needs R 4.5 with jsonlite and lme4.
suppressMessages({library(lme4); library(jsonlite); library(splines)})
options(warn = -1)

set.seed(5)
n <- 240
d <- data.frame(
  school = sample(sprintf("s%02d", 1:12), n, TRUE, prob = 4:15), class = sample(3, n, TRUE), rater = sample(7, n, TRUE),
  arm = sample(c("a", "b", "c"), n, TRUE), x = round(rnorm(n, 2), 2), z = round(rnorm(n), 2),
  wt = round(runif(n, 0.5, 3), 1), trials = sample(3:15, n, TRUE), row = 1:n
)
effect <- function(group, sd) rnorm(nlevels(factor(group)), sd = sd)[factor(group)]
eta <- 0.4 * (d$x - 2) + 0.3 * (d$arm == "b") + effect(d$school, 0.8) + effect(d$school, 0.5) * (d$x - 2) +
  effect(paste(d$school, d$class), 0.5) + effect(d$rater, 0.6)
d$y <- round(10 + eta + rnorm(n, sd = 0.7), 2)
d$passed <- rbinom(n, 1, plogis(eta))
d$wins <- rbinom(n, d$trials, plogis(eta))
d$visits <- rpois(n, d$trials * exp(eta / 2 - 1))
d$noise <- round(d$z - 0.8 * ave(d$z, d$school), 2)
write.csv(d, "clusters.csv", row.names = FALSE)

tight <- list(rhoend = 1e-10)
train <- function(formula, data, family = "", link = "", weights = "", reml = TRUE) {
  data$prior <- if (weights == "") 1 else data[[weights]]
  formula <- as.formula(formula)
  suppressMessages(if (family == "") {
    lmer(formula, data, REML = reml, weights = prior, control = lmerControl("bobyqa", optCtrl = tight))
  } else {
    control <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = tight)
    do.call(glmer, list(formula, data, get(family)(link), control, weights = data$prior))
  })
}

# The first rows again: two in a new school, two with a new rater, and one with a new class in a known school.
new <- d[1:8, ]
new$school[1:2] <- "s99"
new$rater[3:4] <- 99
new$class[5] <- 99

fit <- function(formula, family = "", link = "", weights = "", reml = TRUE) {
  m <- train(formula, d, family, link, weights, reml)
  parameters <- as.data.frame(VarCorr(m))
  modes <- as.data.frame(ranef(m))
  some <- unique(round(seq(1, nrow(modes), length.out = 12)))
  list(
    formula = formula, family = family, link = link, weights = weights, reml = reml,
    terms = I(names(fixef(m))), estimate = I(unname(fixef(m))), std_error = I(unname(sqrt(diag(as.matrix(vcov(m)))))),
    log_lik = as.numeric(logLik(m)), aic = AIC(m), bic = BIC(m), df_residual = df.residual(m), sigma = sigma(m),
    singular = isSingular(m), parameters = parameters[c("grp", "var1", "var2", "sdcor")],
    n_modes = nrow(modes), modes = cbind(at = some - 1, modes[some, ], row.names = NULL),
    link_new = unname(predict(m, new, allow.new.levels = TRUE)), link_fixed = unname(predict(m, new, re.form = NA)),
    fitted = unname(fitted(m)[1:8]), hat = unname(hatvalues(m)[1:8]),
    residuals = sapply(c("response", "pearson", "deviance"), function(type) unname(residuals(m, type)[1:8]), simplify = FALSE)
  )
}

out <- list(fits = list(
  fit("y ~ x + arm + (1 | school)"),
  fit("y ~ x + (x | school)"),
  fit("y ~ x + (x | school)", reml = FALSE),
  fit("y ~ x + (x || school)"),
  fit("y ~ x + (1 | school/class)"),
  fit("y ~ x + (1 | school:class)"),
  fit("y ~ poly(x, 2) + (1 | rater) + (x | school) + (1 | school:class)"),
  fit("y ~ offset(z) + (1 | school) + (0 + x | school) + (1 | rater)", weights = "wt"),
  fit("y ~ 0 + arm + (0 + arm | school)"),
  fit("noise ~ x + (1 | school)"),
  fit("passed ~ x + (1 | school)", "binomial", "logit"),
  fit("passed ~ x + (1 | school) + (1 | rater)", "binomial", "probit"),
  fit("cbind(wins, trials - wins) ~ x + arm + (x | school) + (1 | rater)", "binomial", "logit"),
  fit("wins / trials ~ x + (1 | school/class)", "binomial", "cloglog", "trials"),
  fit("visits ~ x + offset(log(trials)) + (x || school)", "poisson", "log"),
  fit("visits ~ x + (1 | school) + (1 | row)", "poisson", "log"),
  fit("visits ~ z + (1 | rater)", "poisson", "sqrt", "wt")
))

# Four folds, which either share out each school's rows or keep the schools whole.
held_out <- function(formula, folds, family = "", link = "") {
  predicted <- numeric(n)
  for (k in unique(folds)) {
    m <- train(formula, d[folds != k, ], family, link)
    predicted[folds == k] <- predict(m, d[folds == k, ], type = "response", allow.new.levels = TRUE)
  }
  list(formula = formula, family = family, predicted = predicted[1:20])
}
both_ways <- function(...) list(
  known = held_out(folds = d$row %% 4, ...), new = held_out(folds = as.integer(factor(d$school)) %% 4, ...)
)
out$held_out <- list(
  both_ways(formula = "y ~ ns(x, 2) + (x | school) + (1 | rater)"),
  both_ways(formula = "cbind(wins, trials - wins) ~ x + (1 | school/class)", family = "binomial", link = "logit")
)

slopes <- lmer(y ~ x + (x | school), d)
counts <- glmer(visits ~ x + (1 | school), d, poisson, offset = log(trials), subset = arm != "c")
out$limits <- lapply(list(slopes = slopes, counts = counts), function(m) unname(suppressMessages(confint(m, "beta_"))))
out$se_fit <- unname(predict(slopes, new, se.fit = TRUE, allow.new.levels = TRUE)$se.fit)
out$cooks_d <- unname(cooks.distance(slopes)[1:8])

writeLines(toJSON(out, digits = 8, auto_unbox = TRUE, dataframe = "columns", na = "null"), "mixed.json")
