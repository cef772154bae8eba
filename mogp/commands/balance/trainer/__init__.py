"""`balance --trainer` and `--policy`: sweep a policy that the user's own trainer learned."""
