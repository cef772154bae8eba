"""The study of Ultes et al. (2017)."""
