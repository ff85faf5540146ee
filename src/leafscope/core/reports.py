"""HTML reports: one file each, with its pictures inside, that opens with no network."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

from leafscope.core.arrays import Pixels
from leafscope.core.outputs import write_text


def png_uri(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def jpeg_uri(pixels: Pixels) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def write_report(path: Path, package: str, template: str, **values: object) -> None:
    """Fill `templates/<template>` of `package`, which extends `page.html`. Values are escaped."""
    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader("leafscope.core")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, undefined=jinja2.StrictUndefined
    )
    write_text(path, environment.get_template(template).render(values))
