"""Figures and tables as files that the page itself holds."""

import base64


def data_address(text: str, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"
