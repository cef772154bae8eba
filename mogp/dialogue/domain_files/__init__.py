"""Reading and writing domains."""

from mogp.dialogue.domain_files.sources import BUILT_IN, files_of, load_domain

__all__ = ["BUILT_IN", "files_of", "load_domain"]
