"""Users' text, made safe to show in a terminal."""


def printable(text: str, *, one_line: bool = False) -> str:
    """Control characters are spelled out, so that they can't steer the terminal."""
    if text.isprintable():
        return text
    kept = "" if one_line else "\n"
    return "".join(c if c.isprintable() or c in kept else repr(c)[1:-1] for c in text)
