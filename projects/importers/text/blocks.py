"""Has pandas split blocks of text into columns, several blocks at a time."""

import io
from collections import deque
from collections.abc import Collection, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from engine.base.errors import Problem
from engine.base.parallel import core_count
from projects.importers.numbers import MISSING
from projects.importers.text.layout import TableLayout
from projects.importers.text.repairs import with_gaps_marked, without_stray_quotes
from projects.importers.text.rows import NUMBER

Cells = list[Any]  # an array for each column: of numbers if pandas read them all, else of texts
SURPLUS = 3
_THREADS = min(core_count(), 6)


def parsed_blocks(
    blocks: Iterable[str], layout: TableLayout, width: int, text_columns: Collection[int]
) -> Generator[Cells]:
    """The blocks in their order, each with `width` columns and `SURPLUS` more for longer rows."""
    options = _pandas_options(layout, width, text_columns)
    full_row = next((row for row in layout.body if row.kinds == layout.typical), layout.body[0])

    def read(block: str, count: int, **more: Any) -> Cells:
        # pandas takes the number of columns from the first row.
        ruler = layout.separator.join("0" * count) + "\n"
        table = pd.read_csv(io.BytesIO((ruler + block).encode(errors="replace")), **options, **more)
        return [column.values[1:] for _, column in table.items()]

    def parse(block: str) -> Cells:
        try:
            cells = read(block, width)
        except pd.errors.ParserError:
            return read(block, width + SURPLUS, usecols=range(width + SURPLUS))
        return cells + [np.broadcast_to(np.nan, len(cells[0]))] * SURPLUS

    def mend_and_parse(block: str) -> Cells:
        block = without_stray_quotes(block, layout.separator, max(width, len(full_row.cells)))
        cells = parse(block)
        if layout.separator == " " and pd.isna(cells[len(layout.typical) - 1]).any():
            return parse(with_gaps_marked(block, full_row.text))
        return cells

    pending: deque[Future[Cells]] = deque()
    try:
        with ThreadPoolExecutor(_THREADS) as pool:
            for block in blocks:
                pending.append(pool.submit(mend_and_parse, block))
                if len(pending) > _THREADS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    except pd.errors.ParserError as error:
        raise Problem('A quotation mark (") in the data is never closed.') from error


def _pandas_options(layout: TableLayout, width: int, texts: Collection[int]) -> dict[str, Any]:
    missing = ["", *{cell for row in layout.body for cell in row.cells} & MISSING | {"NaN", "nan"}]
    # NaN stays a word in one column, to tell a row of missing values from an empty row.
    witness = layout.typical.index(NUMBER)
    return {
        "sep": r"\s+" if layout.separator == " " else layout.separator,
        "decimal": layout.decimal or ".",
        "header": None,
        # Skipping spaces slows pandas by a fifth.
        "skipinitialspace": any(layout.separator + " " in row.text for row in layout.body),
        "low_memory": False,
        "dtype": dict.fromkeys(texts, "large_string[pyarrow]"),  # three times as quick as str
        "keep_default_na": False,
        "na_values": dict.fromkeys(range(width + SURPLUS), missing) | {witness: [""]},
    }
