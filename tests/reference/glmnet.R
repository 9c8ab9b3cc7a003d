# Writes glmnet.json: what R gives for penalised Cox models of survival.csv.
# Run it in this folder: Rscript glmnet.R
# It needs R 4.5 with glmnet 5, jsonlite and survival.
suppressMessages({library(survival); library(glmnet); library(jsonlite)})
options(warn = 2)

d <- read.csv("survival.csv")
horizons <- c(6, 12)
new <- 1:6
tight <- list(thresh = 1e-15, maxit = 1e6)

cox_case <- function(time, terms, alpha, seed, weights = "", offset = "", strata = "") {
  x <- model.matrix(reformulate(terms), d)[, -1]
  y <- Surv(d[[time]], d$status)
  w <- if (weights == "") rep(1, nrow(d)) else d[[weights]]
  shift <- if (offset == "") rep(0, nrow(d)) else d[[offset]]
  stratum <- if (strata == "") rep("all", nrow(d)) else d[[strata]]
  response <- if (strata == "") y else stratifySurv(y, stratum)
  # Centring changes no coefficient of a Cox model, and R converges much sooner with it.
  settings <- list(scale(x, scale = FALSE), response, family = "cox", alpha = alpha, weights = w, offset = shift,
                   cox.ties = "efron", control = tight)
  set.seed(seed)
  validated <- do.call(cv.glmnet, settings)
  at_s <- as.vector(coef(do.call(glmnet, c(settings, lambda = 0.03))))

  # The risks are those of a Cox model whose coefficients are held at the penalised ones.
  rows <- data.frame(y = y, link = drop(x %*% at_s) + shift, w = w)
  risks <- t(sapply(new, function(i) {
    held <- coxph(y ~ link, rows[stratum == stratum[i], ], weights = w, init = 1, iter.max = 0, model = TRUE)
    1 - summary(survfit(held, rows[i, ], se.fit = FALSE), times = horizons)$surv
  }))

  specials <- c(if (offset != "") sprintf("offset(%s)", offset), if (strata != "") sprintf("strata(%s)", strata))
  shown <- unique(round(seq(1, length(validated$lambda), length.out = 6)))
  list(
    formula = sprintf("Surv(%s, status) ~ %s", time, paste(c(terms, specials), collapse = " + ")),
    alpha = alpha, seed = seed, weights = weights, length = length(validated$lambda), shown = shown - 1,
    penalty = validated$lambda[shown], estimate = validated$cvm[shown], std_error = validated$cvsd[shown],
    nonzero = unname(validated$nzero[shown]), min = validated$lambda.min, one_se = validated$lambda.1se,
    at_min = as.vector(coef(validated, s = "lambda.min")), at_s = at_s, link = rows$link[new], risks = risks
  )
}

main <- "age + marker + treated + stage"
write_json(list(
  cox_case("time", paste(main, "+ site + known"), 1, 1),
  cox_case("exact", "(age + marker + treated) * stage", 0.5, 2, weights = "wt"),
  cox_case("time", main, 1, 3, weights = "wt", offset = "known", strata = "site"),
  cox_case("time", main, 0, 4)
), "glmnet.json", digits = 10, auto_unbox = TRUE)
