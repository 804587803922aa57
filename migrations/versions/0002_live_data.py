"""Totals by block and by series, events, metrics and covariates, and honest labels."""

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


NEW_COLUMNS = {
    "summaries": {"detail": TEXT},
    "rounds": {"slope": sa.Double, "pivot": sa.Double},
    "assignments": {"covariate": sa.Double},
    "observations": {"metrics": TEXT},
    "corrections": {"metrics": TEXT, "previous_metrics": TEXT},
}


def upgrade() -> None:
    for table, columns in NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    _add_events()
    _key_round_totals_by_series()
    op.create_table(
        "blocks",
        _owner("blocks"),
        sa.Column("start", BIG, primary_key=True),
        sa.Column("arm", INT, primary_key=True),
        sa.Column("assigned", BIG),
        *_sums(),
        sa.Column("series", INT, primary_key=True),
    )
    op.create_table(
        "shapes",
        _owner("shapes"),
        sa.Column("arm", INT, primary_key=True),
        *_sums(),
        sa.Column("cubes", TEXT, nullable=False),
        sa.Column("zeros", BIG, nullable=False),
        sa.Column("series", INT, primary_key=True),
    )
    connection = op.get_bind()
    for key, old_revision, progress, decision in connection.execute(states.select()).all():
        progress, decision = _relabelled(json.loads(progress), json.loads(decision))
        values = {"progress": _text(progress), "decision": _text(decision)}
        # Another revision, so that no ETag stands for the old label.
        update = states.update().values(revision=old_revision ^ 1, **values)
        connection.execute(update.where(states.c.experiment == key))


def _add_events() -> None:
    op.create_table(
        "events",
        *(sa.Column(name, BIG, primary_key=True) for name in ("experiment", "subject", "sequence")),
        sa.Column("at", BIG, nullable=False),
        sa.Column("arm", INT, nullable=False),
        sa.Column("reward", sa.Double),
        sa.Column("round", INT),
        sa.Column("id", TEXT),
        sa.Column("occurred_at", BIG),
        sa.Column("metrics", TEXT),
    )
    given = sa.text("id IS NOT NULL")
    where = {"sqlite_where": given, "postgresql_where": given}
    op.create_index("events_id", "events", ["experiment", "id"], unique=True, **where)


def _key_round_totals_by_series() -> None:
    """SQLite cannot change a primary key, so the table is made again."""
    op.execute("CREATE TEMPORARY TABLE old_round_totals AS SELECT * FROM round_totals")
    op.drop_table("round_totals")
    op.create_table(
        "round_totals",
        _owner("round_totals"),
        sa.Column("round", INT, primary_key=True),
        sa.Column("arm", INT, primary_key=True),
        *_sums(),
        sa.Column("series", INT, primary_key=True),
    )
    op.execute("INSERT INTO round_totals SELECT *, 0 FROM old_round_totals")
    op.execute("DROP TABLE old_round_totals")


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
