import asyncio
import os

from growthbook import GrowthBookClient, Options, TrackingBuffer, UserContext
from segment.analytics import Client

SERVER = os.environ.get("TRACKSTOP_URL", "http://127.0.0.1:8000")
SITE_KEY = os.environ.get("TRACKSTOP_SITE_KEY", "SITE_KEY")
analytics = Client(os.environ["TRACKSTOP_API_KEY"], host=SERVER)
flags = GrowthBookClient(Options(api_host=SERVER, client_key=SITE_KEY))


async def start(sticky):
    """`sticky` is a GrowthBook sticky bucket service, on a store that your processes share."""

    async def load():
        while not await flags.initialize():
            await asyncio.sleep(10)

    flags.options.sticky_bucket_service = sticky
    await flags.set_features({})  # Until the flags have come, everyone gets your defaults.
    await asyncio.wait([asyncio.create_task(load())], timeout=1)


async def show(flag, default, visitor, **attributes):
    user, seen = UserContext(attributes=attributes | {"id": str(visitor or "")}), TrackingBuffer()
    value = await flags.get_feature_value(flag, default, user, tracking_buffer=seen)
    for call in seen.get_calls():
        experiment, result = call["experiment"], call["result"]
        draw = user.attributes | {"experiment_id": experiment["key"], "round": experiment["phase"]}
        draw |= {"variation_id": result["key"], "sticky": result["stickyBucketUsed"]}
        analytics.track(anonymous_id=draw["id"], event="Experiment Viewed", properties=draw)
    return value
