"""The log: one JSON object a line, on standard error.

structlog builds every line, including those of libraries that use `logging`. JSON's escaping keeps
a caller's text from forging a line.
"""

import logging
from typing import TextIO, cast

import structlog
from structlog.typing import Processor

from trackstop.log_outlet import Outlet

_ENRICH: list[Processor] = [
    structlog.contextvars.merge_contextvars,
    structlog.processors.add_log_level,
    structlog.processors.TimeStamper("iso", key="time"),
]
_RENDER: list[Processor] = [
    structlog.processors.EventRenamer("message"),
    structlog.processors.JSONRenderer(),
]

_outlet = Outlet()


def direct_logger(name: str) -> structlog.typing.FilteringBoundLogger:
    """A logger that bypasses `logging`, which is too slow for a line on every request.

    It writes every line that it is given, so its caller checks the level.
    """
    logger = structlog.WriteLogger(cast(TextIO, _outlet))
    wrapper = structlog.make_filtering_bound_logger(logging.NOTSET)
    bound = structlog.wrap_logger(logger, [*_ENRICH, *_RENDER], wrapper).bind(logger=name)
    return cast(structlog.typing.FilteringBoundLogger, bound)


def configure(level: str) -> None:
    _outlet.open()
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            *_ENRICH,
            structlog.stdlib.add_logger_name,
            structlog.processors.format_exc_info,
        ],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *_RENDER],
    )
    handler = logging.StreamHandler(_outlet)
    handler.setFormatter(formatter)
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    logging.captureWarnings(capture=True)
