"""The calls by topic. `Client` and `Experiment` are put together from these classes."""
