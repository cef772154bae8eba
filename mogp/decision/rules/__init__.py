"""The rules that pick one weight vector. The default is the first that applies."""

from mogp.decision.evidence import Evidence
from mogp.decision.results import Criteria
from mogp.decision.rules.base import Rule
from mogp.decision.rules.constraints import Constraints
from mogp.decision.rules.knee import Knee
from mogp.decision.rules.plateau import Plateau

RULES: dict[str, type[Rule]] = {"constraints": Constraints, "plateau": Plateau, "knee": Knee}


def make_rule(evidence: Evidence, criteria: Criteria) -> Rule:
    return RULES[criteria.rule](evidence, criteria)
