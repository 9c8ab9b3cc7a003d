"""The ability of a trained model to be written down, as an equation or in a file."""

from abc import ABC, abstractmethod

from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.models.base.trained import Trained
from rvalid.rules.rule import Rule


class HasRule(ABC):
    """A wrapper that changes the predictors or the predictions needs a rule of its own."""

    @abstractmethod
    def rule(self, training: Table) -> Rule:
        """How it predicts, in plain numbers. `training` has the rows that it was trained on."""


def rule_of(trained: Trained, training: Table) -> Rule:
    if (able := trained.can(HasRule)) is None:
        raise RvalidError(
            "Only rvalid's own regressions can be written down, such as a glm, a glmnet, a gam or a coxph: see with "
            "compare whether one of those predicts as well. Any other fit can be kept with pickle, but that file "
            "holds the rows of the data, and runs code when it is read."
        )
    return able.rule(training)
