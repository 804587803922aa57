"""GrowthBook's Python SDK, as a site would run it on the flags document."""

from growthbook import GrowthBook, InMemoryStickyBucketService

from tests.support.servers import ok

BOUGHT = {"family": "bernoulli", "event": "Order Completed"}


class Site:
    """It keeps its visitors' sticky arms, and the last document that it fetched."""

    def __init__(self, api, key="any", *, sticky=True):
        self._api, self._path, self.exposures = api, f"/api/features/{key}", []
        self._sdk = GrowthBook(
            on_experiment_viewed=self._viewed,
            sticky_bucket_service=InMemoryStickyBucketService() if sticky else None,
        )
        self.fetch()

    def fetch(self):
        self._sdk.set_features(ok(self._api.get(self._path))["features"])
        return self

    def show(self, feature, unit, **attributes):
        # The SDK reports an exposure once for as long as it lives, and a page lives for one visit.
        self._sdk._tracked.clear()
        self._sdk.set_attributes({"id": unit} | attributes)
        return self._sdk.get_feature_value(feature, "no such feature")

    def show_all(self, feature, units, **attributes):
        return {unit: self.show(feature, unit, **attributes) for unit in units}

    def _viewed(self, experiment, result, user_context):
        self.exposures.append(
            {
                "id": result.hashValue,
                "experiment_id": experiment.key,
                "variation_id": result.key,
                "round": experiment.phase,
                "sticky": result.stickyBucketUsed,
            }
        )


def visitors(count, name="visitor"):
    return [f"{name}-{number}" for number in range(count)]


def ask_all(experiment, units, **attributes):
    """Each unit's answer to an ask."""
    body = {"units": units, "attributes": [attributes] * len(units)}
    return dict(
        zip(units, ok(experiment.post("assignments/batch", body))["assignments"], strict=True)
    )


def buy(api, units):
    batch = [{"type": "track", "event": BOUGHT["event"], "userId": unit} for unit in units]
    ok(api.post("/v1/batch", json={"batch": batch}))


def arms_of(answers):
    return {unit: answer["arm"] for unit, answer in answers.items()}


def enrolled(answers):
    return {unit for unit, answer in answers.items() if answer["id"]}
