"""What the user may say about the input. Imports nothing heavy: `--help` loads it."""

from dataclasses import dataclass

from canopy.option import option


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
