import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from gpytorch import kernels as gk
from gpytorch.constraints import Interval
from gpytorch.priors import GammaPrior

import mogp
from mogp import kernels
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.gp.covariance import Covariance
from mogp.gp.kernels.codec import rebuild, serialise
from mogp.gp.kernels.inputs import InputColumns
from mogp.gp.kernels.parts import bind
from mogp.kernels import On, SameAction
from mogp.learners.storage import pack_learner, unpack_learner

FIXTURE = Path(__file__).parents[1] / "fixtures" / "kernel-policy-1.npz"


class Cauchy(gk.Kernel):
    has_lengthscale = True

    def __init__(self, exponent=1):
        super().__init__()
        self.exponent = exponent

    def forward(self, x1, x2, diag=False, **params):
        squares = self.covar_dist(x1, x2, diag=diag, square_dist=True)
        return (1 + squares / self.lengthscale**2) ** -self.exponent


def own_kernel(exponent=1):
    return SameAction() * On(["belief", "weights"], Cauchy(exponent))


def values(policy):
    return np.array(policy.values(np.full(len(policy._learner.spec.observation), 0.25), 0.6))


def twice(kernel):
    return On("belief", kernel) * On("weights", kernel)


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.unbracketed(),
        kernels.matern(nu=0.5),
        gk.ScaleKernel(gk.RBFKernel(active_dims=(0, 7), ard_num_dims=2)) + gk.ConstantKernel(),
        gk.RQKernel(lengthscale_constraint=Interval(1, 3), lengthscale_prior=GammaPrior(2, 1)),
        gk.PeriodicKernel() * gk.CosineKernel(active_dims=(1,)) + gk.PolynomialKernel(3),
        On("action", gk.IndexKernel(3, rank=2)) * gk.PiecewisePolynomialKernel(q=1),
        twice(gk.LinearKernel()),
    ],
)
def test_a_listed_kernel_is_rebuilt_from_json_alone(kernel):
    with torch.no_grad():
        for index, parameter in enumerate(kernel.parameters()):
            parameter += 0.3 * (index + 1)
    record, layout = serialise(kernel), InputColumns(4, 3, 2)
    rebuilt = rebuild(type(record).model_validate_json(record.model_dump_json()))
    numbers = np.random.default_rng(0).random((9, 6))
    rows = layout.rows(numbers[:, :4], np.arange(9) % 3, numbers[:, 4:])
    original, copy = (Covariance(bind(each, layout))(rows, rows) for each in (kernel, rebuilt))
    assert copy == pytest.approx(original, rel=1e-9)


@pytest.mark.parametrize("name", ["matern", "unbracketed"])
def test_training_on_from_a_file_equals_one_run(tmp_path, name):
    path = tmp_path / "policy.npz"
    mogp.train("CamRestaurants", learner=name, episodes=25, out=path)
    resumed = mogp.train("CamRestaurants", policy=path, episodes=25)
    whole = mogp.train("CamRestaurants", learner=name, episodes=50)
    assert resumed.learner == name
    assert values(resumed) == pytest.approx(values(whole), abs=1e-10)


def test_a_users_own_class_is_handed_in_again(tmp_path):
    path, kernel = tmp_path / "policy.npz", own_kernel()
    kernel.kernels[1].kernel.lengthscale = 4.0
    trained = mogp.train("CamRestaurants", learner=kernel, episodes=10, out=path)
    # The file supplies the lengthscale.
    assert values(mogp.load_policy(path, kernel=own_kernel())) == pytest.approx(values(trained))
    with pytest.raises(mogp.InputError, match=r"uses 'Cauchy'.*kernel="):
        mogp.load_policy(path)
    with pytest.raises(mogp.InputError, match="another kernel"):
        mogp.load_policy(path, kernel=kernels.rbf())
    with pytest.raises(mogp.InputError, match="not built with this kernel"):
        mogp.load_policy(path, kernel=own_kernel(exponent=2))


def test_a_subclass_with_a_listed_name_is_not_taken_for_the_listed_class():
    with pytest.raises(mogp.InputError, match="uses 'RBFKernel'"):
        rebuild(serialise(type("RBFKernel", (Cauchy,), {})()))


def test_the_first_format_still_opens():
    policy = mogp.load_policy(FIXTURE)
    assert (policy.episodes, kernels.dictionary_size(policy)) == (4, 8)
    assert values(policy)[:, 0] == pytest.approx([0.221146, 0.420224], abs=1e-5)


def mutate(node, chance):
    """Replace, drop or repeat one entry somewhere in a JSON value."""
    key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and chance.random() < 0.85:
        return mutate(node[key], chance)
    junk = [None, -1, 0, 2, 1e308, 10**30, "", "On", "IndexKernel", "RFFKernel", [], [1], {}]
    if chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice([*junk, [node[key]] * 2])


def fuzz(rounds):
    header, arrays = unpack_arrays(FIXTURE, "policy", 2)
    refused = 0
    for seed in range(rounds):
        chance, damaged, members = random.Random(seed), json.loads(json.dumps(header)), dict(arrays)
        if seed % 4:
            mutate(damaged["settings"]["kernel"], chance)
        else:
            name = chance.choice(sorted(members))
            members[name] = chance.choice([members[name][1:], members[name] * 0, -members[name].T])
        try:
            policy = mogp.Policy(unpack_learner(pack_arrays("policy", 2, damaged, members)))
        except mogp.InputError:
            refused += 1
        else:
            assert np.isfinite(values(policy)).all()
    return refused


def test_a_damaged_file_is_refused_or_still_works():
    assert fuzz(120) > 60


def test_other_learners_files_open_without_torch(tmp_path):
    path = tmp_path / "policy.npz"
    path.write_bytes(pack_learner(mogp.train("TV", learner="paper", episodes=1)._learner))
    code = "import sys, mogp, mogp.learners.kernel.learner; mogp.load_policy(sys.argv[1]); "
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0
