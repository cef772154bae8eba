"""`collect`: log episodes of imperfect policies."""
