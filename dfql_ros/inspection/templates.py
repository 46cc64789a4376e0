"""The templates from which the pages and the exports are made."""

import functools
from typing import Any

import jinja2


def render(template: str, package: str = __package__, **values: Any) -> str:
    """Fill in a template from a package's assets/."""
    return _environment(package).get_template(template).render(values)


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "assets"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
