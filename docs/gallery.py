"""Regenerate docs/images from the examples in gallery.md:  python docs/gallery.py."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parent
EXAMPLE = re.compile(r"```python\n(.*?)```\s*(?:!\[[^]]*\]\((\S+)\))?", re.DOTALL)

if __name__ == "__main__":
    names = {}
    for code, image in EXAMPLE.findall((DOCS / "gallery.md").read_text(encoding="utf-8")):
        exec(code, names)
        if image:
            pyplot.savefig(DOCS / image, dpi=110, bbox_inches="tight")
        pyplot.close("all")
