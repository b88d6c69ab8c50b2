from ..view.conftest import chromium, tab  # noqa: F401
