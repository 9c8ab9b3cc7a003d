"""The summary of a fit, laid out as R users know it."""

import textwrap

import pandas as pd

from rvalid.fits.tidy import glance, tidy
from rvalid.habits import AdvisesOnAttributes
from rvalid.models.base.abilities import HasInference
from rvalid.models.base.model import Fit
from rvalid.text import counted


class FitSummary(AdvisesOnAttributes):
    """Prints as R's summary. `coefficients` is the table of `tidy`, and `statistics` the row of `glance`."""

    def __init__(self, fit: Fit, inference: HasInference) -> None:
        self._fit = fit
        self._inference = inference
        self.coefficients: pd.DataFrame = tidy(fit)
        self.statistics: pd.DataFrame = glance(fit)

    def to_frame(self) -> pd.DataFrame:
        """The coefficients, for `kable`."""
        return self.coefficients

    def __repr__(self) -> str:
        fit, response = self._fit, self._fit.sample.response
        header = ["Call:", repr(getattr(self._inference, "model", fit.model))]
        if response.event is not None:
            header.append(f"{response.headline(None)} (against {response.classes[0]!r})")
        deleted = [f"  ({counted(fit.dropped, 'observation')} deleted due to missingness)"] if fit.dropped else []
        caveats = [textwrap.wrap(caveat, 80) for caveat in fit.trained.caveats]
        blocks = [header, *self._inference.printout(self.coefficients, deleted), *caveats]
        return "\n\n".join("\n".join(block) for block in blocks if block)
