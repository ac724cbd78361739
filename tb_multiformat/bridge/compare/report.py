"""The Compare page as one HTML file, which holds its scripts, its styles and its answers."""

from __future__ import annotations

import base64
import html
import json
import posixpath
import re
from typing import Any

from tb_multiformat.bridge.compare.plotly_script import plotly_script
from tb_multiformat.bridge.web.serving import files_of

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
"""The browser itself refuses any request."""
_IMPORT = re.compile(r"(?<=\bfrom ')\.[\w./]+(?=';)")


def report_html(title: str, stored: dict[str, Any]) -> str:
    files = {name: file.read_text("utf-8") for name, file in files_of("compare").items()}
    styles = "".join(text for name, text in files.items() if name.endswith(".css"))
    modules = {name: _module(name, text) for name, text in files.items() if name.endswith(".js")}
    # No text from a log can close the element, once it has no `<`.
    data = json.dumps(stored | {"title": title}, separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(title)}</title>
<link rel="icon" href="data:,">
<style>{styles}</style>
</head>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="stored">{data}</script>
<script>{plotly_script().decode()}</script>
<script type="importmap">{json.dumps({"imports": modules})}</script>
<script type="module">import {{render}} from 'compare/report.js'; render();</script>
</body>
</html>
"""


def _module(name: str, text: str) -> str:
    """As a data URL. That has no folder, so it imports the others by their names in the map."""
    folder = posixpath.dirname(name)
    text = _IMPORT.sub(lambda path: posixpath.normpath(f"{folder}/{path[0]}"), text)
    return f"data:text/javascript;base64,{base64.b64encode(text.encode()).decode()}"
