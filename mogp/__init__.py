"""Choose reward weights from one Gaussian-process multi-objective policy.

The public API is what `__init__.pyi` lists. Each name loads when first used, so that the command
line starts quickly. Importing `mogp` registers `mogp/Dialogue-v0` with Gymnasium.
"""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "mogp/Dialogue-v0",
    entry_point="mogp.dialogue.env:DialogueEnv",
    vector_entry_point="mogp.dialogue.vector_env:make_vector_env",
    disable_env_checker=True,  # it warns of every vector reward
)
