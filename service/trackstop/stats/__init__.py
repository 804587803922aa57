"""The statistics: no I/O, no clock and no global random state.

Arrays are shaped (runs, arms). The service passes one run and the simulator thousands, so a
simulated error rate is a fact about the code that serves.
"""
