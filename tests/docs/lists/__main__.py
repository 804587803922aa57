from tests.docs.lists.markdown import REFERENCE
from tests.docs.lists.pages import PAGES, text_of

for name in PAGES:
    (REFERENCE / name).write_text(text_of(name), encoding="utf-8")
