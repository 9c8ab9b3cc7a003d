# Writes sample.csv and answers.json: what R gives for the calls that the tests repeat in rvalid.
# Run it in this folder, in a UTF-8 locale: Rscript make.R
# It needs R 4.5 with boot, broom, jsonlite, pROC, randomForest, rms and rsample.
suppressMessages({library(splines); library(jsonlite); library(broom)})
icuSetCollate(locale = "en_US")
options(warn = -1)

set.seed(11)
n <- 70
d <- data.frame(
  u = round(runif(n, 1, 8), 2), v = round(rnorm(n), 2), site = sample(c("north", "South", "east"), n, TRUE),
  arm = sample(c("ctl", "trt"), n, TRUE), dose = sample(c("low", "mid", "high"), n, TRUE), m = sample(4, n, TRUE),
  flag = runif(n) < 0.5, day = as.Date("2021-03-01") + sample(200, n), wt = round(runif(n, 0.5, 2), 1),
  trials = sample(4:20, n, TRUE), pop = sample(50000:99000, n)
)
d$y <- round(rgamma(n, 8, 8 / exp(0.15 * d$u + 0.2 * d$v)), 2)
d$sick <- rbinom(n, 1, plogis(0.5 * (d$u - 4.5) + 0.8 * d$v))
d$answer <- ifelse(d$sick == 1, "Yes", "no")
d$wins <- rbinom(n, d$trials, plogis(0.2 * d$u - 1.2))
d$visits <- rpois(n, d$trials * exp(0.2 * d$u - 2))
d$holes <- replace(d$v, c(3, 17, 44), NA)
for (name in c("Petal.Width", "two words", "durée", "class", "log")) d[[name]] <- round(runif(n, 1, 3), 2)
write.csv(d, "sample.csv", row.names = FALSE, na = "")
d$dose <- ordered(d$dose, c("low", "mid", "high"))
d$answer <- factor(d$answer)
storms <- read.csv("../../rvalid/data/hurricanes.csv")
auto <- read.csv("../../rvalid/data/auto.csv")
out <- list()

# A weighted sum that changes if any value or its place does.
digest <- function(x) sum(x * sqrt(seq_along(x)))

out$stream <- do.call(rbind, lapply(c(1, 2, 7, 1024, 1025, 32769, 70000), function(size) {
  set.seed(size - 3)
  data.frame(seed = size - 3, n = size, permutation = digest(sample(size)),
             replaced = digest(sample(size, replace = TRUE)), part = digest(sample(size, size %/% 3 + 1)))
}))
set.seed(3)
out$huge_population <- sample(10000001, 5)
out$collation <- sort(c("b", "B", "a", "Éclair", "eclair", "Zoo", "_x", "10", "9", "a b", "a-b", "ab", "Ab", "ä", "ß",
                        "st", "ss", "<5", ">5", "ø", "oz", "côte", "coté"))

random_formula <- function(depth) {
  if (depth == 0) return(sample(c("u", "v", "site", "arm", "flag", "dose", "poly(wt, 2)"), 1))
  operator <- sample(c("+", "-", "*", ":", "/", "%in%"), 1, prob = c(5, 1, 2, 3, 1, 1))
  side <- function() sprintf(sample(c("%s", "(%s)", "(%s)^2"), 1, prob = c(5, 3, 1)), random_formula(sample(depth, 1) - 1))
  paste(side(), operator, side())
}
set.seed(5)
sides <- c(
  "1", "u - 1", "0 + site + arm", "0 + flag", "u:v + u:site", "site/u", "(u + v + site)^2", "u^2", "u + offset(v)",
  "u + y", "u > 4", "dose * u", "day", "u + holes", "ns(u, 3) + holes", "log(Petal.Width)", "`two words` * arm",
  "durée + class + log + log(log)", "I(pop^4)", "I(-u^2) + I(2^-v)", "I(u^v^2)", "I(u %/% 2) + I(-m %% 3)",
  "I(u * 1e5) + I(u * 0.0001) + I(v * 5L)", "I(!u > 4)", "I(holes > 0 | flag)", "I(holes > 0 & flag)",
  "I(flag + (u > 4))", "I(m %in% 1:2)", 'I(site != "east")', 'I(site > "f")', 'I(dose > "low")',
  'I(day > "2021-06-01")', 'as.numeric(day - as.Date("2021-01-01"))', "round(u, 1) + round(pop, -3)", "signif(u, 2)",
  "log(base = 3, u) + log10(u) + sqrt(u)", "sin(2 * pi * u) + atan2(u, v) + acos(1 / u)",
  "floor(v) + ceiling(u) + sign(v) + abs(v)", "pmin(u, 4, m) + pmax(holes, 0, na.rm = TRUE)", "plogis(v) + pnorm(u)",
  "I((u - mean(u)) / sd(u))", "I(u > median(u))", "I((u - min(u)) / max(u))", 'ifelse(u > 4, "hi", "Lo")',
  "ifelse(is.na(holes), mean(holes, na.rm = TRUE), holes)", "poly(u, 1)", "poly(u, 4)", "poly(u, 2, raw = T)",
  "poly(u, v, degree = 2)", "ns(u, df = 4)", "ns(m, 4)", "ns(u, knots = 3, Boundary.knots = c(2, 6))", "ns(holes, 2)",
  "splines::bs(u, 5)", "bs(u, degree = 1, knots = quantile(u, c(0.3, 0.6)))", "bs(u, knots = seq(2, 6, by = 2))",
  "scale(u) * scale(v)", "scale(u, center = FALSE)", "scale(cbind(u, v))", "cut(u, 3)", "cut(pop, 3)",
  "cut(v, c(-Inf, 0, Inf), right = FALSE)", "cut(m, c(1, 2, 4), include.lowest = TRUE)", "cut(u, 4, labels = FALSE)",
  'cut(u, c(0, 4, 9), labels = c("lo", "hi"))', "factor(m)", "factor(m / 3)", "factor(m, levels = c(3, 1))",
  'factor(m, labels = c("w", "x", "y", "z"))', "ordered(m)", "as.factor(flag)", 'relevel(factor(site), ref = "South")',
  "relevel(factor(m), 3)", "interaction(site, arm)", 'interaction(site, m, sep = "_", drop = TRUE)',
  "as.numeric(dose) + as.numeric(factor(site))", "C(factor(site), contr.sum)", "C(factor(m), helmert)",
  "unclass(dose)", "scale(u)[, 1]", "I(factor(site):dose)", "C(factor(m), contr.treatment(4, base = 2))",
  "C(factor(site), contr.sum(3))", 'cut(day, as.Date(c("2021-03-01", "2021-06-06", "2021-12-01")))',
  "C(dose, treatment)", "C(factor(m), base = 2)",
  replicate(60, paste(sample(c("", "0 + u +"), 1, prob = c(3, 1)), random_formula(3)))
)
out$matrices <- lapply(paste("y ~", sides), function(text) {
  x <- model.matrix(lm(as.formula(text), d))
  list(formula = text, rows = nrow(x), names = I(colnames(x)), digests = I(unname(apply(x, 2, digest))))
})

far <- transform(d[1:4, ], u = c(-2, 0.5, 4, 12))
out$replays <- lapply(paste("y ~", c("poly(u, 3)", "ns(u, 4)", "bs(u, 5)", "scale(u) * site + offset(v)")), function(text) {
  fit <- lm(as.formula(text), d)
  bounds <- function(kind) unname(predict(fit, far, interval = kind))
  list(formula = text, confidence = bounds("confidence"), prediction = bounds("prediction"))
})

models <- read.table(sep = "|", strip.white = TRUE, quote = "", col.names = c("formula", "family", "link", "weights"), text = "
  y ~ u * site + dose                 |                  |          |
  y ~ 0 + u + offset(v)               |                  |          | wt
  y ~ u + I(2 * u) + holes            |                  |          |
  y ~ poly(pop, 3, raw = TRUE)        |                  |          |
  answer ~ u + v                      | binomial         | logit    |
  flag ~ u + site                     | binomial         | probit   | m
  sick ~ u + offset(v)                | binomial         | cloglog  |
  sick ~ 0 + u + v                    | binomial         | cauchit  |
  cbind(wins, trials - wins) ~ u      | binomial         | log      | m
  I(wins / trials) ~ u + arm          | binomial         | logit    | trials
  cbind(wins, trials - wins) ~ u      | quasibinomial    | logit    |
  visits ~ u + offset(log(trials))    | poisson          | log      |
  visits ~ u + trials                 | poisson          | sqrt     | wt
  visits ~ u + site                   | quasipoisson     | log      |
  y ~ u + v                           | Gamma            | inverse  | wt
  y ~ u + v                           | Gamma            | log      |
  y ~ u                               | inverse.gaussian | log      |
  y ~ u + v                           | gaussian         | log      | wt
  y ~ u + v                           | gaussian         | identity |
")
fit_with <- function(model, rows, ...) {
  call <- list(formula = as.formula(model$formula), data = rows)
  if (model$weights != "") call$weights <- rows[[model$weights]]
  if (model$family == "") return(do.call(lm, call))
  do.call(glm, c(call, list(family = do.call(model$family, list(link = model$link)), ...)))
}
runs <- function(size, k) replace(integer(size), sample(size), sort(rep_len(seq_len(k), size)))
held_out <- function(fit, rows, folds) {
  unsplit(lapply(split(seq_len(nrow(rows)), folds), function(i) unname(predict(fit(rows[-i, ]), rows[i, ], type = "response"))), folds)
}
out$fits <- lapply(split(models, seq_len(nrow(models))), function(model) {
  fit <- fit_with(model, d)
  complete <- d[names(fitted(fit)), ]
  set.seed(2)
  folds <- runs(nrow(complete), 5)
  c(as.list(model), list(
    tidy = lapply(tidy(fit), I), limits = matrix(suppressMessages(confint(fit)), ncol = 2), glance = as.list(glance(fit)),
    residuals = sapply(c("deviance", "pearson", "working", "response"), function(type) digest(residuals(fit, type)), simplify = FALSE),
    augment = list(hat = digest(hatvalues(fit)), cooks_d = digest(cooks.distance(fit)), std_resid = digest(rstandard(fit))),
    held_out = held_out(function(rows) fit_with(model, rows, control = list(epsilon = 1e-14, maxit = 200)), complete, folds)
  ))
})
names(out$fits) <- NULL

set.seed(9); out$folds$cv <- c(runs(23, 4), runs(23, 4))
set.seed(9); out$folds$shuffle <- sample(23)
set.seed(9); out$folds$boot <- sample(rep(1:4, 6), 23)
set.seed(9); out$folds$rsample <- with(tidy(rsample::vfold_cv(d[1:23, ], 4)), as.integer(factor(Fold[Data == "Assessment"]))[order(Row[Data == "Assessment"])])
set.seed(9); out$folds$holdout <- rsample::initial_split(d[1:23, ])$in_id
set.seed(9); out$folds$bootstrap <- lapply(rsample::bootstraps(d[1:23, ], 2)$splits, function(split) tabulate(split$in_id, 23))

set.seed(17); out$cv_glm$auto <- boot::cv.glm(auto, glm(mpg ~ poly(horsepower, 2), data = auto), K = 7)$delta
out$cv_glm$sick <- boot::cv.glm(d, glm(sick ~ u + v, binomial, d))$delta

curve <- function(score) pROC::roc(d$sick, score, levels = 0:1, direction = "<", quiet = TRUE)
tied <- curve(round(d$u))
paired <- pROC::roc.test(tied, curve(d$v))
out$roc <- list(sensitivity = rev(tied$sensitivities), specificity = rev(tied$specificities), interval = c(pROC::ci.auc(tied)),
                variance = pROC::var(tied), paired = c(paired$conf.int, paired$p.value),
                youden = unlist(pROC::coords(tied, "best", ret = c("sensitivity", "specificity"))))
risk <- plogis(0.3 * d$u - 1)
out$risk <- list(
  intercept = coef(glm(d$sick ~ offset(qlogis(risk)), binomial))[[1]], slope = coef(glm(d$sick ~ qlogis(risk), binomial))[[2]],
  wilson = c(prop.test(sum((risk >= 0.5) == d$sick), n, correct = FALSE)$conf.int),
  paired_t = with(t.test((d$sick - risk)^2, (d$sick - plogis(d$v))^2, paired = TRUE), c(conf.int, p.value)),
  bins = c(tapply(d$sick, cut(risk, quantile(risk, 0:4 / 4), include.lowest = TRUE), mean), use.names = FALSE)
)

set.seed(1)
checked <- rms::validate(rms::lrm(hurricane ~ temp + enso, storms, x = TRUE, y = TRUE), B = 40)
out$optimism <- list(auc = checked["Dxy", "optimism"] / 2, brier = checked["B", "optimism"], slope = checked["Slope", "optimism"])
set.seed(1)
checked <- rms::validate(rms::ols(mpg ~ horsepower + weight, auto, x = TRUE, y = TRUE), B = 40)
out$optimism$mse <- checked["MSE", "optimism"]

over_seeds <- function(error) range(sapply(1:10, function(seed) { set.seed(seed); error() }))
out$forests <- list(
  mse = over_seeds(function() tail(randomForest::randomForest(mpg ~ . - name, auto)$mse, 1)),
  error = over_seeds(function() randomForest::randomForest(factor(origin == 1) ~ mpg + weight + horsepower + year, auto)$err.rate[500, 1])
)

lines <- vapply(names(out), function(name) {
  value <- function(x) toJSON(x, auto_unbox = TRUE, digits = I(12), na = "null")
  long <- name %in% c("matrices", "replays", "fits")
  sprintf('"%s": %s', name, if (long) paste0("[\n", paste(sapply(out[[name]], value), collapse = ",\n"), "]") else value(out[[name]]))
}, "")
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "answers.json")
