"""The totals that `trackstop sync` counts in a warehouse."""

from fastapi import Response

from trackstop.api.call import ThisCall, plain
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.transfer.warehouse.plan import plan
from trackstop.transfer.warehouse.replace import clearing, replacing
from trackstop.transfer.warehouse.totals import Synced, WarehousePlan, WarehouseTotals

routes = router("Warehouse")
WAREHOUSE = f"{EXPERIMENT}/warehouse"


@routes.get(WAREHOUSE, response_model=WarehousePlan, openapi_extra=needs("read"))
async def read_warehouse_plan(call: ThisCall, id: Id) -> Response:
    """What a count in a warehouse must cover. `trackstop sync` reads this first."""
    await call.service.poll(id)
    response = plain(await call.service.read(plan, id))
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.put(WAREHOUSE, response_model=Synced, openapi_extra=needs("write"))
async def put_warehouse_totals(call: ThisCall, id: Id, body: WarehouseTotals) -> Response:
    """Replace everything that the warehouse has counted, in one transaction.

    A period that is not sent no longer counts. **Count each unit once, in the period of its
    earliest exposure, and only when its window has closed.** `trackstop sync` does that.
    """
    return await call.write(await call.read_any_size(replacing, id, body))


@routes.delete(WAREHOUSE, response_model=Synced, openapi_extra=needs("admin"))
async def clear_warehouse_totals(call: ThisCall, id: Id) -> Response:
    """Take the warehouse's totals out of the experiment. They stay on the record."""
    return await call.write(await call.read_any_size(clearing, id))
