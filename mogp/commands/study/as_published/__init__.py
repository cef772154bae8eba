"""`study --as-published`: the paper and, where it is silent, its authors' code in PyDial."""
