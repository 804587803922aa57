"""One row of the query's result as an arm's or a segment's totals. A sum over no units is null."""

from typing import Any, TypeAlias

from trackstop.experiments.schemas.clock import as_datetime
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.request import DECIMALS, LARGEST, Request

Json: TypeAlias = dict[str, Any]


def arm_of(request: Request, row: Json) -> Json:
    design = request.design
    counted = (n for n in range(1, len(design.metrics) + 1) if f"closed_{n}" in row)
    arm = group_of(request, row) | {
        "arm": design.names[row["arm"]],
        "first_at": as_datetime(int(row["first_at"])).isoformat(),
        "last_at": as_datetime(int(row["last_at"])).isoformat(),
        "remarks": _remarks(row, 0),
        "metric_remarks": {design.metrics[n - 1].name: _remarks(row, n) for n in counted},
    }
    if row.get("earlier_count"):
        arm["earlier"] = {"count": int(row["earlier_count"]), "sum": float(row["earlier_sum"])}
    if "covariate_products" in row:
        if row["covariate_first_count"] != row["units"]:
            raise SyncError(
                "the column 'covariate' of --exposures is null for some units. Give those a "
                "value, as COALESCE does, or leave the column out"
            )
        sums = _tally(row, "covariate_first")
        del sums["count"]
        arm["covariate"] = sums | {"sum_products": float(row["covariate_products"])}
    return arm


def group_of(request: Request, row: Json) -> Json:
    metrics, ratios = {}, {}
    for number, metric in enumerate(request.design.metrics, 1):
        if row.get(f"value_{number}_count"):
            metrics[metric.name] = _tally(row, f"value_{number}")
        if row.get(f"value_{number}_first_count"):
            ratios[metric.name] = _ratio(row, f"value_{number}")
    return _tally(row, "value_0") | {"metrics": metrics, "ratios": ratios}


def _tally(row: Json, name: str) -> Json:
    count, total, squares = (row[f"{name}_{part}"] for part in ("count", "sum", "squares"))
    if squares is None:
        # Some engines give null where others fail.
        raise SyncError("a sum of squares has overflowed in the source: use larger units")
    return {"count": int(count), "sum": float(total), "sum_squares": float(squares)}


def _ratio(row: Json, name: str) -> Json:
    return {
        "numerator": _tally(row, f"{name}_first"),
        "denominator": _tally(row, f"{name}_second"),
        "sum_products": float(row[f"{name}_products"]),
    }


def _remarks(row: Json, series: int) -> Json:
    def count(name: str) -> int:
        return int(row.get(f"{name}_{series}") or 0)

    remarks: Json = {
        "open_windows": int(row["units"]) - count("closed"),
        "defaults": count("default"),
        "clipped": count("clipped"),
        "rounding": count("rounded") / (2 * 10**DECIMALS),
        "zeros": count("zeros"),
    }
    remarks = {name: each for name, each in remarks.items() if each}
    if (least := row.get(f"least_{series}")) is not None:
        if max(-least, greatest := row[f"greatest_{series}"]) >= LARGEST:
            raise SyncError(
                "a unit's total reaches 1e12, which is more than a warehouse counts. Leave out "
                "the wrong rows, or use larger units"
            )
        remarks["extremes"] = [float(least), float(greatest)]
    if (cubes := row.get(f"cubes_{series}")) is not None:
        remarks["sum_cubes"] = float(cubes)
    if row.get(f"doubt_{series}_count"):
        remarks["in_doubt"] = _tally(row, f"doubt_{series}")
    if row.get(f"doubt_{series}_first_count"):
        remarks["parts_in_doubt"] = _ratio(row, f"doubt_{series}")
    signs = f"negative_{series}", f"unsigned_{series}"
    if row.get(f"unsigned_{series}_count"):
        remarks["negative"] = [_tally(row, name) for name in signs]
    if row.get(f"unsigned_{series}_first_count"):
        remarks["parts_negative"] = [_ratio(row, name) for name in signs]
    return remarks
