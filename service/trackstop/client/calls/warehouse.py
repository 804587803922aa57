"""The calls that `trackstop sync` makes."""

from collections.abc import Mapping
from typing import Any

from trackstop.client.answers import Json
from trackstop.client.calls.base import ExperimentCalls


class WarehouseCalls(ExperimentCalls):
    def warehouse_plan(self) -> Json:
        """What a count in a warehouse must cover, and the `basis` to send with it."""
        return self._get("warehouse")

    def put_warehouse_totals(self, totals: Mapping[str, Any]) -> Json:
        """Replace everything that the warehouse has counted."""
        return self._transport.json("PUT", f"{self._path}/warehouse", dict(totals), slow=True)

    def clear_warehouse_totals(self) -> Json:
        """Take the warehouse's totals out of the experiment. They stay on the record."""
        return self._transport.json("DELETE", f"{self._path}/warehouse")
