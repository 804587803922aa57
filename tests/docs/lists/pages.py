"""Which pages are generated, and by what."""

from tests.docs.lists import codes, fields, limits, routes, settings
from tests.docs.lists.markdown import NOTICE

PAGES = {
    "routes.md": routes.page,
    "fields.md": fields.page,
    "codes.md": codes.page,
    "limits.md": limits.page,
    "settings.md": settings.page,
}


def text_of(name):
    return "\n\n".join([NOTICE, *PAGES[name]()]) + "\n"
