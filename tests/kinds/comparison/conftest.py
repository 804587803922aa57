from tests.support.comparisons import fixed_ids  # noqa: F401
