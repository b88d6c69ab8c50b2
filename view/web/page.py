"""Whole pages that need no network. Each extends base.html, which holds the motion player."""

from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from ..figure import GHOST_OPACITY, PALETTE
from ..mannequin import PIECES
from ..render.camera import FIELD_OF_VIEW


def render_page(module: str, template: str, title: str, **values: Any) -> str:
    """The template lies beside `module`, as do the scripts and styles that it embeds with `source(name, ...)`.

    Values are escaped. Put data into a script with jinja's `tojson`, which is safe there.
    """
    folders = [files(name.rpartition(".")[0]) for name in (module, __name__)]

    def read(name: str) -> str:
        return next(folder / name for folder in folders if (folder / name).is_file()).read_text("utf-8")

    def source(*names: str) -> Markup:
        return Markup("\n".join(map(read, names)))

    look = {"pieces": PIECES, "palette": PALETTE, "ghostOpacity": GHOST_OPACITY, "fieldOfView": FIELD_OF_VIEW}
    look["style"] = read("player.css")
    environment = jinja2.Environment(loader=jinja2.FunctionLoader(read), autoescape=True)
    return environment.get_template(template).render(title=title, look=look, source=source, **values)
