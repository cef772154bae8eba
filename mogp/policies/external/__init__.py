"""Policies that were trained with other libraries, tested as they were trained."""
