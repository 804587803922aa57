"""Stored dose trials keep the rules that they began under."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

experiments = sa.table("experiments", sa.column("key"), sa.column("design"))

# What each rule did before it had these settings, whose defaults are more cautious.
EVERY_RULE = {"cut": "eager", "min_evaluable": 0}
BY_INTERVALS = {"pool_conflicts": False}
BY_MODEL = {"elimination_cutoff": None, "select_among": "all"}
FORMER_SETTINGS = {
    "boin": BY_INTERVALS,
    "tite_boin": BY_INTERVALS,
    "boin12": BY_INTERVALS,
    "crm": BY_MODEL,
    "tite_crm": BY_MODEL,
    "three_plus_three": {},
}


def upgrade() -> None:
    connection = op.get_bind()
    trials = sa.select(experiments).where(experiments.c.design.contains("cohort_size"))
    for key, text in connection.execute(trials).all():
        design = json.loads(text)
        if (own := FORMER_SETTINGS.get(design["sampling"]["rule"])) is not None:
            design["sampling"] |= EVERY_RULE | own
            text = json.dumps(design, ensure_ascii=False, separators=(",", ":"))
            connection.execute(
                experiments.update().where(experiments.c.key == key).values(design=text)
            )
