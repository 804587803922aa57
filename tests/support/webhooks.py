"""Making webhooks, and reading what became of their messages."""

from tests.support.servers import ok, wait_for

STOPS = {"events": ["experiment.stopped"]}


def subscribe(api, url, **fields):
    return ok(api.post("/v1/webhooks", json={"url": url} | fields), 201)


def deliveries(api, hook):
    return ok(api.get(f"/v1/webhooks/{hook['id']}/deliveries"))["items"]


def settled(api, hook, **wanted):
    return wait_for(lambda: [d for d in deliveries(api, hook)[:1] if wanted.items() <= d.items()])[
        0
    ]
