"""Users' text and thresholds, as they are shown."""


def printable(text: str, *, one_line: bool = False) -> str:
    """Control characters are spelled out, so that they can't steer the terminal."""
    if text.isprintable():
        return text
    kept = "" if one_line else "\n"
    return "".join(c if c.isprintable() or c in kept else repr(c)[1:-1] for c in text)


def in_full(threshold: float) -> str:
    """With every digit, so that passing it back gives the same result."""
    return str(threshold).removesuffix(".0")
