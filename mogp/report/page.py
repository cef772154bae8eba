"""HTML from the templates beside this module. Every value is escaped."""

import base64
from functools import partial
from typing import Any

import jinja2
from markupsafe import Markup

from mogp.report.text import printable


def render_page(template: str, **values: Any) -> str:
    """Fill a template. Pages extend `base.html`, and may import the macros of `parts.html`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mogp.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is compiled for a single use
    )
    environment.filters["svg_address"] = partial(_image_address, "svg+xml")
    environment.filters["png_address"] = partial(_image_address, "png")
    return environment.get_template(template).render(values)


def _printable(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _image_address(kind: str, image: bytes) -> str:
    """As an image, a figure can neither run scripts nor restyle the page around it."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
