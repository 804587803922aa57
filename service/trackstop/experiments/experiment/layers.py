"""An experiment holds its range of a layer from its creation until it stops or is deleted."""

from trackstop.design.targeting import Layer
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.storage.rows import LayerRow
from trackstop.storage.traffic.layers import holders
from trackstop.targeting.hash import BUCKETS


def claim(store: Store, key: int, layer: Layer | None, scope: str | None = None) -> None:
    """Take the range, or raise before changing anything.

    A layer spans teams, so the refusal names the holder only if its id starts with `scope`.
    """
    if layer is None:
        return
    store.transaction.lock_name(f"layer {layer.id}")
    wanted = LayerRow(key, layer.id, layer.buckets.start, layer.buckets.stop)
    for holder, low, high in holders(store.queries, wanted):
        named = scope is not None and holder.startswith(scope)
        detail = (
            f"The range from {low / BUCKETS:g} to {high / BUCKETS:g} of the layer {layer.id!r} is "
            f"held by {repr(holder) if named else 'another experiment'}. It is free once that has "
            "stopped or been deleted."
        )
        raise ConflictError("layer_overlap", detail, "/layer")
    store.transaction.add(wanted)


def release(store: Store, key: int, layer: Layer | None) -> None:
    if layer is not None:
        store.transaction.remove(LayerRow, key)
