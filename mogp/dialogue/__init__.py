"""A task-oriented dialogue simulator that behaves as the PyDial benchmark does (December 2017).

Start at `simulator.py`, the turn loop: `user/` speaks, `channel/` adds recognition errors, and
`system/` tracks beliefs and acts. `vector_env.py` wraps that loop for Gymnasium. Functions marked
`@jit_helper` are compiled by numba and cannot allocate, so they edit the records of `structs.py` in
place. A `stream` is the state of a random generator.
"""
