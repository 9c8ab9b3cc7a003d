"""Can sea temperature tell which two-month periods have an Atlantic hurricane?"""

from pathlib import Path

from rvalid import *

result = cv(glm("hurricane ~ temp", family=binomial), dataset("hurricanes"), k=4, seed=1)

print(result, end="\n\n")
print(summary(result), end="\n\n")
print(confusion(result), end="\n\n")
print(residuals(result), end="\n\n")

figure = Path("hurricanes-roc.png").resolve()
plot_roc(result).figure.savefig(figure, dpi=200)
print(f"The ROC curve is saved as {figure}")
