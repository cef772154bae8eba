"""Balance success against length for your own domain, from a table of (here synthetic) shops."""

from pathlib import Path

import mogp

shops = Path(__file__).with_name("shops.csv")
constraints = ["area", "kind", "price"]  # users search by these, and may ask about the rest

domain = mogp.describe_domain(shops, constraints=constraints)
print(f"{domain.entities} shops; warnings: {list(domain.warnings)}")

result = mogp.balance(shops, constraints=constraints, episodes=1000, seeds=2, jobs=1, out="shops")
print(result.choice.message)
print("Rewards to train with:", result.choice.rewards)
