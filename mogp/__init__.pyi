from . import kernels
from .api.balance import Balance, balance, choose
from .api.calibrate import calibrate
from .api.check import check
from .api.collect import collect
from .api.domains import describe_domain, init_domain, list_domains
from .api.evaluation import evaluate
from .api.export import ScalarReward
from .api.hybrid import hybrid
from .api.manager import DialogueManager
from .api.offline import offline
from .api.policies import Policy, load_policy
from .api.study import study
from .api.training import train
from .api.tuning.result import Tuning
from .api.tuning.tune import tune
from .api.tuning.tuner import Tuner
from .core.errors import InputError
from .core.task import Structure
from .dialogue.settings import Setting
from .dialogue.transcript import Objective, Transcript
from .sources.logs.hybrid.policy import HybridPolicy, load_hybrid_policy
from .sources.logs.tables.policy import TablePolicy, load_table_policy

__all__ = [
    "Balance",
    "DialogueManager",
    "HybridPolicy",
    "InputError",
    "Objective",
    "Policy",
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
