"""The summary of a fit, laid out as R users know it."""

import textwrap

import pandas as pd

from rvalid.fits.tidy import glance, is_inference, tidy
from rvalid.habits import AdvisesOnAttributes
from rvalid.models.base.abilities import HasInference
from rvalid.models.base.model import Fit
from rvalid.text import counted

_WIDTH = 80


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
        if fit.trained.why_no_inference:
            body = self._without_inference(deleted)
        else:
            body = self._inference.printout(self.coefficients, deleted)
        notes = [textwrap.wrap(note, _WIDTH) for note in self.coefficients.attrs.get("notes", ())]
        return "\n\n".join("\n".join(block) for block in [header, *body, *notes] if block)

    def _without_inference(self, deleted: list[str]) -> list[list[str]]:
        estimates = self.coefficients[[name for name in self.coefficients if not is_inference(name)]]
        table = estimates.to_string(index=False, float_format="{:.6g}".format) if len(estimates) else "None"
        statistics = ", ".join(f"{name}={value:.6g}" for name, value in self.statistics.iloc[0].dropna().items())
        return [["Coefficients:", table], [*textwrap.wrap(statistics, _WIDTH), *deleted]]
