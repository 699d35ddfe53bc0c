"""Build HTML in which every plain string stays text."""

from html import escape


class Html(str):
    """Markup, which `tag` takes as it is."""


def tag(name: str, *children: str, **attributes: object) -> Html:
    """`name` may end in classes, as in "circle.centre". In attributes, _ stands for -."""
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    pairs = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{name}{pairs}>{inside}</{name}>")


def section(name: str, title: str, caption: str, *body: Html) -> Html:
    return tag("section", tag("h2", title), tag("p.caption", caption), *body, id=name)


def number(value: float, digits: int = 4) -> str:
    """Rounded for reading, with an exponent only if it is very large or small."""
    if 10**digits <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    """`noun` is the plural."""
    return f"{count:,} {noun.removesuffix('s') if count == 1 else noun}"
