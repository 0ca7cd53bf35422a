"""Templates, in which every value is text unless it is marked as markup."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("keras_yolov3", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["figure"] = lambda value: "–" if value is None else f"{value:.3f}"


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill a template, which is named by its path in the package."""
    path.write_text(_TEMPLATES.get_template(template).render(values), "utf-8", errors="replace")


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


class Charts(list[tuple[str, str]]):
    """Titles and pictures. Each is a picture of its own, so that a phone can stack them."""

    @contextmanager
    def add(self, title: str, **settings: Any) -> Iterator[Axes]:
        figure = Figure((4.2, 3.2), layout="constrained")
        yield (axes := figure.subplots())
        axes.set(title=title, **settings)
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(file := io.BytesIO(), format="png", dpi=160)
        self.append((title, data_url("png", file.getvalue())))
