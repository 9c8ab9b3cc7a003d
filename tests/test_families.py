import numpy as np
import pytest
from statsmodels.genmod import families as peers

from rvalid import Gamma, RvalidError, binomial, gaussian, inverse_gaussian, poisson, quasibinomial, quasipoisson
from rvalid.families import NegativeBinomial

COUNTS, SHARES = np.array([0.0, 1, 4, 9]), np.array([0, 0.5, 1, 1])
MEANS, WEIGHTS = np.array([0.2, 0.4, 0.7, 0.9]), np.array([1.0, 2, 1, 3])


@pytest.mark.parametrize(
    ("family", "peer", "y"),
    [
        (gaussian, peers.Gaussian(), COUNTS),
        (binomial, peers.Binomial(), SHARES),
        (poisson, peers.Poisson(), COUNTS),
        (NegativeBinomial("log", theta=2.5), peers.NegativeBinomial(alpha=0.4), COUNTS),
        (Gamma, peers.Gamma(), COUNTS + 1),
        (inverse_gaussian, peers.InverseGaussian(), COUNTS + 1),
    ],
)
def test_variance_and_deviance_are_statsmodels(family, peer, y):
    np.testing.assert_allclose(family.variance(MEANS), peer.variance(MEANS))
    assert family.deviance(y, MEANS, WEIGHTS) == pytest.approx(peer.deviance(y, MEANS, WEIGHTS))
    if family.response_kind == "count":
        assert family.log_likelihood(y, MEANS, WEIGHTS) == pytest.approx(peer.loglike(y, MEANS, WEIGHTS))


def test_predictions_are_scored_by_the_plain_family():
    assert gaussian("log").plain == gaussian
    assert quasibinomial("probit").plain == binomial
    assert quasipoisson.plain == NegativeBinomial("log").plain == poisson
    assert gaussian("log") != poisson


def test_the_link_decides_the_wording():
    assert binomial.ratio_name == "Odds ratio"
    assert (binomial("log").ratio_name, quasipoisson.ratio_name) == ("Risk ratio", "Rate ratio")
    assert Gamma.ratio_name == "exp(Estimate)"


@pytest.mark.parametrize(("family", "value"), [(binomial, 2), (poisson, -1), (Gamma, 0), (inverse_gaussian, -1)])
def test_a_response_outside_the_range_is_refused(family, value):
    with pytest.raises(RvalidError, match="'y'"):
        family.check_response("y", np.array([1.0, value]))
