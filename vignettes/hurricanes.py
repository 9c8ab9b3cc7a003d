"""Can sea temperature tell which two-month periods have an Atlantic hurricane?"""

from pathlib import Path

from rvalid import *

result = cv(glm("hurricane ~ temp", family=binomial), dataset("hurricanes"), k=4, seed=1)

print(result.to_string(), end="\n\n")
print(kable(summary(result), caption="Four-fold cross-validation"), end="\n\n")
print(kable(confusion(result), caption="Held-out predictions at a threshold of 0.5"), end="\n\n")
print(kable(residuals(result).head(), caption="The first held-out residuals"), end="\n\n")

figure = Path("hurricanes-roc.png").resolve()
plot_roc(result).figure.savefig(figure, dpi=200)
print(f"The ROC curve is saved as {figure}")
