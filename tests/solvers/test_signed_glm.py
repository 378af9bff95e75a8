import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import lsq_linear, minimize

from steadystack.core.parallel import row_blocks
from steadystack.outcomes.log_loss import LogLoss
from steadystack.solvers.forward_scores import forward_by_score
from steadystack.solvers.ridge import Rows
from steadystack.solvers.signed_glm import fit_signed_glm, signed_ridge


def drawn(rows, width):
    rng = np.random.default_rng(0)
    x, signs = rng.normal(size=(rows, width)), np.resize([1, 0, -1], width)
    return x, x @ rng.normal(size=width) + rng.normal(size=rows), rng.uniform(0.5, 2, rows), signs


def limits(signs):
    return np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)


@pytest.mark.parametrize("shape", [(60, 9), (12, 30)], ids=["tall", "wide"])
def test_signed_ridge_is_bounded_least_squares(shape):
    x, z, w, signs = drawn(*shape)
    stacked = np.vstack([x * np.sqrt(w)[:, None], np.sqrt(2.0) * np.eye(shape[1])])
    expected = lsq_linear(stacked, np.append(z * np.sqrt(w), np.zeros(shape[1])), limits(signs), "bvls").x
    assert (expected == 0).any()
    np.testing.assert_allclose(signed_ridge(x, z, w, 2.0, signs), expected, atol=1e-8)


def test_the_logistic_fit_is_the_bounded_optimum():
    x, z, w, signs = drawn(200, 9)
    y, loss = (z > 0).astype(float), LogLoss()
    bounds = list(zip(*limits(signs), strict=True))
    expected = minimize(lambda b: w @ loss.column_losses(y, x @ b) + b @ b / 2, np.zeros(9), bounds=bounds).x
    found = fit_signed_glm(x, y, w, loss, 1.0, signs, np.zeros(9), 1e-3)
    assert (found * signs >= 0).all()
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("block", [64, 300])
def test_a_candidate_enters_at_the_chi_square_of_the_score_test(block, monkeypatch):
    monkeypatch.setattr(Rows, "blocks", lambda self, n_rows: row_blocks(n_rows, block))
    x, z, _, _ = drawn(300, 4)
    y, model = (z > 0).astype(float), sm.add_constant(x[:, :3])
    fit = sm.GLM(y, model, sm.families.Binomial()).fit()
    errors, variances = LogLoss().derivatives(y[:, None], model @ fit.params[:, None])
    statistic = (
        fit.score_test(exog_extra=x[:, 3:], observed=False)[0].item() * variances.sum() / (errors**2).sum()
    )
    twins = np.column_stack([x[:, 3], x[:, 3]])
    entered = [
        len(forward_by_score(model, twins, errors, variances, np.ones(300), 1e-6, statistic * factor, 2))
        for factor in (0.1, 0.999, 1.001)
    ]
    assert entered == [1, 1, 0]
