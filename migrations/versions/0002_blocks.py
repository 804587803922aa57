"""Totals by block, the shape of single rewards, and a summary's further facts."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

BIG, INT, TEXT = sa.BigInteger, sa.Integer, sa.Text
REFUTING = {"baseline_moved", "sample_ratio_mismatch", "skewed_rewards", "only_conversions"}
states = sa.table(
    "states",
    *(sa.column(name) for name in ("experiment", "revision", "progress", "decision")),
)


def upgrade() -> None:
    op.add_column("summaries", sa.Column("detail", TEXT))
    op.create_table(
        "blocks",
        _owner("blocks"),
        sa.Column("start", BIG, primary_key=True),
        sa.Column("arm", INT, primary_key=True),
        sa.Column("assigned", BIG),
        *_sums(),
    )
    op.create_table(
        "shapes",
        _owner("shapes"),
        sa.Column("arm", INT, primary_key=True),
        *_sums(),
        sa.Column("cubes", TEXT, nullable=False),
        sa.Column("zeros", BIG, nullable=False),
    )
    connection = op.get_bind()
    for key, old_revision, progress, decision in connection.execute(states.select()).all():
        progress, decision = _relabelled(json.loads(progress), json.loads(decision))
        values = {"progress": _text(progress), "decision": _text(decision)}
        # Another revision, so that no ETag stands for the old label.
        update = states.update().values(revision=old_revision ^ 1, **values)
        connection.execute(update.where(states.c.experiment == key))


def _relabelled(progress: dict, decision: dict) -> tuple[dict, dict]:
    """A stored decision gains its new fields, and loses a label that its own warnings refute."""
    codes = [warning["code"] for warning in decision["warnings"]]
    progress["doubts"] = [code for code in codes if code in REFUTING]
    progress["carried"] = [code for code in codes if code in ("baseline_moved", "skewed_rewards")]
    withdrawn = decision["confident"] and "no_longer_supported" in codes
    decision |= {"held": False, "withdrawn": withdrawn or "recommended_dose_eliminated" in codes}
    if withdrawn:
        progress["stop"]["withdrawn"] = True
        summary = "Withdrawn: the data no longer support the decision to choose"
        summary = f"{summary} “{decision['recommendation']}”."
        decision |= {"guarantee": "none", "risk": None, "summary": summary}
    elif progress["doubts"] and decision["guarantee"] == "proven":
        decision |= {"guarantee": "heuristic", "risk": None}
        if decision["confident"]:
            answer = decision["summary"].rpartition(", with at most")[0]
            decision["summary"] = f"{answer}, with no bound on the error, because of a warning."
    return progress, decision


def _text(value: dict) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _owner(table: str) -> sa.Column:
    owner = sa.ForeignKey("experiments.key", ondelete="CASCADE", name=f"{table}_experiment_fkey")
    return sa.Column("experiment", BIG, owner, primary_key=True, autoincrement=False)


def _sums() -> list[sa.Column]:
    kinds = {"observations": BIG, "total": TEXT, "squares": TEXT}
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]
