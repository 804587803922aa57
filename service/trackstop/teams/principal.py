"""Who is calling, and which experiments they may see."""

from typing import NamedTuple

from trackstop.experiments.schemas.errors import ForbiddenError
from trackstop.experiments.schemas.teams import Role


class Principal(NamedTuple):
    name: str
    role: Role
    prefix: str = ""
    """How the ids of the experiments that it reaches begin. If empty, it reaches all."""
    team: str = ""
    """The prefix of the whole team, which may have made this key for a part of it."""

    @property
    def share(self) -> str:
        """Whose part of the server its requests use. A key with no prefix has a part of its own."""
        return self.team or f"key {self.name}"

    def covers(self, name: str) -> bool:
        """Whether an experiment's id, or everything under another prefix, is within the scope."""
        return name.startswith(self.prefix)

    def check_covers(self, name: str, pointer: str) -> None:
        """Refuse to make something outside the scope. What exists there is answered 404 instead."""
        if not self.covers(name):
            detail = f"With your key, the {pointer[1:]} must start with {self.prefix!r}."
            raise ForbiddenError("out_of_scope", detail, pointer)


ANONYMOUS = Principal("anonymous", "admin")
