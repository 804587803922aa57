"""A small month of the simulated shop in benchmarks/shop."""

import pytest

from benchmarks.shop.month import run_month


@pytest.mark.slow
def test_a_month_of_a_shop_equals_an_independent_recount(database):
    results, _ = run_month(database, seed=1, visitors_a_day=60, idle=0)
    assert [name for name, result in results.items() if not result.agrees] == []
    assert min(result.units for result in results.values()) > 300
    assert [results[name].named for name in ("checkout", "price", "login")] == ["b", "b", None]
    assert results["pushy"].named != "b"
    assert results["login"].warnings == ["later_logins"]
