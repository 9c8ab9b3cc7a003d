# What each table of this folder should give, worked out from the files alone. Run it in this folder.
library(survival)
library(prodlim)

of_numbers <- function(d) c(mse = mean((d$actual - d$predicted)^2), mae = mean(abs(d$actual - d$predicted)))

of_two_classes <- function(d, n = rep(1, nrow(d))) c(
  accuracy = weighted.mean((d$predicted > 0.5) == d$actual, n), brier = weighted.mean((d$actual - d$predicted)^2, n)
)

# Pairs are compared within a fold.
auc <- function(actual, risk, fold, n = NULL) c(auc = concordance(actual ~ risk + strata(fold), weights = n)$concordance)

of_times <- function(d) {
  horizon <- d$horizon[1]
  scored <- riskRegression::Score(
    list(as.matrix(d$predicted)), Hist(time, actual) ~ 1, d, times = horizon, cause = 1, null.model = FALSE
  )
  risk <- summary(survfit(Surv(time, factor(actual)) ~ 1, d), times = horizon)$pstate[, 2]
  d$until <- ifelse(d$actual == 2, 999, d$time)  # After a competing event, the event never comes.
  pairs <- concordance(Surv(until, actual == 1) ~ predicted + strata(fold), d, reverse = TRUE)
  c(concordance = pairs$concordance, brier = scored$Brier$score$Brier, oe_ratio = unname(risk) / mean(d$predicted))
}

scores <- list(
  counts = function(d) c(
    of_numbers(d), log_loss = -mean(dnbinom(d$actual, size = 1 / d$rvalid_dispersion, mu = d$predicted, log = TRUE))
  ),
  prediction_intervals = function(d) c(
    of_numbers(d), coverage = mean(d$lwr <= d$actual & d$actual <= d$upr), interval_width = mean(d$upr - d$lwr)
  ),
  stated_roles = function(d) c(of_two_classes(d, d$n), auc(d$sick, d$risk, d$rep, d$n)),
  horizons = of_times,
  competing_risks = of_times,
  leave_one_out = function(d) c(of_two_classes(d), auc(d$actual, d$rvalid_pair_predicted, d$rvalid_pair_fold)),
  forecasts = of_numbers,
  bootstrap = of_two_classes
)

rows <- list()
for (file in names(scores)) {
  d <- read.csv(paste0(file, ".csv"))
  for (part in split(d, paste(d$model, d$horizon))) {
    found <- scores[[file]](part)
    horizon <- if (file == "horizons") part$horizon[1] else NA
    rows[[length(rows) + 1]] <- data.frame(file, model = part$model[1], horizon, metric = names(found), estimate = found)
  }
}
write.csv(do.call(rbind, rows), "summaries.csv", row.names = FALSE, na = "")
