"""The options that say where a file keeps its outcomes."""

import codecs
import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

# Python lists these among its text codecs, but no file is saved in them.
_NOT_CHARACTER_SETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}


class Layout(BaseModel):
    """How to read a file. Whatever is left unset is found from the content."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    arm_column: str | None = Field(
        default=None, min_length=1, description="The column that names each row's arm."
    )
    arm: str | None = Field(
        default=None, min_length=1, description="The arm of every row, for a one-arm file."
    )
    reward_column: str | None = Field(
        default=None, min_length=1, description="The column of rewards, or of their sums."
    )
    count_column: str | None = Field(
        default=None,
        min_length=1,
        description="The column of unit counts, when each reward is a sum over several units.",
    )
    sum_squares_column: str | None = Field(
        default=None,
        min_length=1,
        description="The column of sums of squared rewards, for families that need them.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, which settles numbers such as 1,234."
    )
    sheet: str | None = Field(
        default=None, min_length=1, description="The name of the xlsx sheet to read."
    )
    encoding: str | None = Field(
        default=None,
        description="The character set, when it is not UTF-8, UTF-16, UTF-32 or Windows-1252.",
    )
    total_rows: Literal["skip", "count"] | None = Field(
        default=None,
        description="What to do with rows that look like totals but could be outcomes.",
    )
    unit_column: str | None = Field(
        default=None,
        min_length=1,
        description="The column that names each row's unit. Default: `unit`, if there is one.",
    )
    repeats: Literal["first", "last", "sum", "max", "separate"] | None = Field(
        default=None, description="What several rows of one unit mean."
    )
    empty: Literal["skip", "zero"] | None = Field(
        default=None, description="What an empty reward means."
    )
    weight_column: str | None = Field(
        default=None,
        min_length=1,
        description="The column that says how many units had the row's reward.",
    )
    unknown_arms: Literal["skip"] | None = Field(
        default=None, description="Leave out and count the rows that have no known arm."
    )
    each_row: Literal["unit", "sum"] | None = Field(
        default=None,
        description="Confirms that a row is one unit, or a sum, where the file suggests otherwise.",
    )
    arms_in: Literal["header"] | None = Field(
        default=None,
        description="Confirms a column for each arm, where their header could be a row of data.",
    )
    quotes: Literal["enclosing", "literal"] | None = Field(
        default=None,
        description="Whether double quotes enclose cells, or are ordinary text such as inch marks.",
    )
    parameter_columns: str | None = Field(
        default=None,
        description="The columns of a space's parameters, such as `lr=learning_rate,depth=layers`.",
    )
    unfinished: Literal["skip", "count"] | None = Field(
        default=None,
        description="What to do with a space's rows whose state says that they did not finish.",
    )
    metric: str | None = Field(
        default=None,
        min_length=1,
        description="The file holds this metric of the design, and no rewards.",
    )
    period_column: str | None = Field(
        default=None,
        min_length=1,
        description="The column of dates that cuts the file into a round for each day, or `none`. "
        "Default: a column of dates or times, if there is one.",
    )

    start_column: str | None = Field(
        default=None,
        min_length=1,
        description="In a patient log: the column of the days on which treatment began, or `none`. "
        "Default: `started_at`, if there is one.",
    )
    order: Literal["oldest_first", "newest_first"] | None = Field(
        default=None, description="In a patient log with no start dates: the order of its rows."
    )

    @property
    def column_by_parameter(self) -> dict[str, str]:
        return dict(_pairs(self.parameter_columns)) if self.parameter_columns else {}

    @field_validator("parameter_columns")
    @classmethod
    def _pair_each_parameter_once(cls, text: str | None) -> str | None:
        pairs = [] if text is None else _pairs(text)
        if not all(map(all, pairs)) or len(dict(pairs)) < len(pairs):
            raise ValueError("name each parameter once, as in lr=learning_rate,depth=layers")
        return text

    @field_validator("encoding")
    @classmethod
    def _name_the_codec(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            name = codecs.lookup(encoding).name
            if name not in _NOT_CHARACTER_SETS:
                "".encode(name)  # Refuses codecs such as zlib, which do not give text.
                return name
        except (LookupError, ValueError):
            pass
        raise ValueError("unknown character set; examples are windows-1251, shift_jis and gbk")

    @model_validator(mode="after")
    def _take_arms_from_one_place(self) -> Self:
        if self.arm is not None and self.arm_column is not None:
            raise ValueError("pass arm for a one-arm file or arm_column, not both")
        sources = (self.arm, self.arm_column, self.reward_column, self.count_column)
        others = (self.sum_squares_column, self.weight_column, self.unit_column)
        if self.arms_in and any((*sources, *others)):
            raise ValueError("with arms_in=header, no other option names an arm or a column")
        if self.arm_column and self.parameter_columns:
            raise ValueError("pass arm_column for named points or parameter_columns, not both")
        return self

    @model_validator(mode="after")
    def _give_rows_one_meaning(self) -> Self:
        sums = self.count_column or self.sum_squares_column or self.each_row == "sum"
        if sum(map(bool, (sums, self.weight_column, self.each_row == "unit"))) > 1:
            raise ValueError(
                "a row is a sum (count_column, sum_squares_column), a weighted reward "
                "(weight_column) or one unit (each_row=unit): pass the options of only one"
            )
        return self


def _pairs(text: str) -> list[tuple[str, str]]:
    """A comma ends a pair only if another pair follows, so a column's name may hold one."""
    parts = (each.partition("=") for each in re.split(r",(?=[^,=]*=)", text))
    return [(name.strip(), column.strip()) for name, _, column in parts]
