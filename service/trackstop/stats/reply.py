"""The base of everything that the service tells its callers."""

from pydantic import BaseModel, ConfigDict


class ReplyBody(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)
