"""The experiments as OpenFeature's flags and as GrowthBook's features."""

from collections.abc import Mapping
from typing import Any

from trackstop.client.answers import Json
from trackstop.client.calls.base import Calls, Unit
from trackstop.client.transport import given, segment


class FlagCalls(Calls):
    def flag(self, id: str, unit: Unit, *, attributes: Mapping[str, Any] | None = None) -> Json:
        """An experiment as an OpenFeature flag. This enrols the unit."""
        path = f"/ofrep/v1/evaluate/flags/{segment(id)}"
        body = {"context": {**(attributes or {}), "targetingKey": unit}}
        return self._transport.json("POST", path, body)

    def flags(
        self, unit: Unit | None = None, *, attributes: Mapping[str, Any] | None = None
    ) -> list[Json]:
        """Every experiment as an OpenFeature flag. This enrols nobody."""
        body = {"context": {**(attributes or {}), **given(targetingKey=unit)}}
        return list(self._transport.json("POST", "/ofrep/v1/evaluate/flags", body)["flags"])

    def features(self, site_key: str) -> Json:
        """The flags document's features, as GrowthBook's SDKs get them with this `site` key."""
        return dict(self._transport.json("GET", f"/api/features/{segment(site_key)}")["features"])
