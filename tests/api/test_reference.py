"""The OpenAPI document, as a generator of clients reads it."""

import pytest

from tests.support.servers import ok


@pytest.mark.slow
def test_no_two_schemas_share_a_name(api):
    """Pydantic would name both after their modules, and so would every generated client."""
    schemas = ok(api.get("/openapi.json"))["components"]["schemas"]
    assert [name for name in schemas if name.startswith("trackstop_")] == []
