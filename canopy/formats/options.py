"""What the user may say about the input. Imports nothing heavy: `--help` loads it."""

from dataclasses import dataclass

from canopy.errors import UsageError
from canopy.option import check_choices, option

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """Input"""

    columns: str | None = option(
        None, "the columns to cluster on: names, or positions from 1, as in a,b or 1,3-5", "LIST"
    )
    ignore_columns: str | None = option(None, "columns to leave out", "LIST")
    id_column: str | None = option(None, "the column that names each row", "COLUMN")
    skip_bad_rows: bool = option(False, "give malformed rows cluster -1 instead of stopping")
    encoding: str = option("utf-8", "the encoding of text input", "NAME")
    separator: str | None = option(
        None, "tab, semicolon, comma, bar, space, or a character (default: detected)", "NAME"
    )
    decimal: str | None = option(
        None, "the decimal mark (default: detected)", choices=("point", "comma")
    )
    header: bool | None = option(None, "whether the columns have headings (default: detected)")
    skip_lines: int = option(0, "lines to drop from the top of every text file", "N")
    multiline_cells: bool = option(False, "quoted cells may hold line breaks (default: detected)")

    def __post_init__(self) -> None:
        check_choices(self)
        if self.skip_lines < 0:
            raise UsageError(f"--skip-lines is {self.skip_lines}, but can't be negative")
        if (character := self.separator_character) is not None and (
            len(character) != 1 or character not in "\t !$%&*,/:;=@^_|~\x01\x1f"
        ):
            raise UsageError(
                f"--separator is {self.separator!r}, but must be one of {', '.join(SEPARATORS)}, "
                "or a punctuation mark that is no part of a number"
            )
        try:
            "".encode(self.encoding)
        except (LookupError, UnicodeError):
            raise UsageError(f"--encoding {self.encoding!r} is not a known text encoding") from None

    @property
    def separator_character(self) -> str | None:
        if self.separator is None:
            return None
        return {**SEPARATORS, r"\t": "\t"}.get(self.separator, self.separator)
