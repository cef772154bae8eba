from . import kernels
from .commands.balance.call import Balance, balance, choose
from .commands.calibrate.call import calibrate
from .commands.check.call import check
from .commands.collect.call import collect
from .commands.domains.call import describe_domain, init_domain, list_domains
from .commands.evaluate.call import evaluate
from .commands.export.call import export
from .commands.hybrid.call import hybrid
from .commands.offline.call import offline
from .commands.study.call import study
from .commands.train.call import train
from .commands.tune.call import tune
from .commands.tune.tuner import Tuner
from .commands.tune.tuning import Tuning
from .core.errors import InputError
from .core.task import Structure
from .dialogue.settings import Setting
from .dialogue.transcript import Objective, Transcript
from .envs.wrappers.random_weights import RandomWeights
from .envs.wrappers.scalar_reward import ScalarReward
from .policies.hybrid import HybridPolicy, load_hybrid_policy
from .policies.loading import load_policy
from .policies.manager import DialogueManager
from .policies.policy import Policy
from .policies.table import TablePolicy, load_table_policy

__all__ = [
    "Balance",
    "DialogueManager",
    "HybridPolicy",
    "InputError",
    "Objective",
    "Policy",
    "RandomWeights",
    "ScalarReward",
    "Setting",
    "Structure",
    "TablePolicy",
    "Transcript",
    "Tuner",
    "Tuning",
    "balance",
    "calibrate",
    "check",
    "choose",
    "collect",
    "describe_domain",
    "evaluate",
    "export",
    "hybrid",
    "init_domain",
    "kernels",
    "list_domains",
    "load_hybrid_policy",
    "load_policy",
    "load_table_policy",
    "offline",
    "study",
    "train",
    "tune",
]
