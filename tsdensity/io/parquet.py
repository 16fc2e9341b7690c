"""Parquet files, whose columns come with names and types."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tsdensity._util.checks import check_cells
from tsdensity._util.errors import InputError
from tsdensity._util.text import Text, as_text
from tsdensity.io.grid import Grid, check_rows
from tsdensity.series.labels import as_labels, is_undated


def _as_text(name: str, column: pd.Series) -> Text:
    if column.dtype.kind in "fiu":
        numbers = pa.array(column.to_numpy(dtype=float, na_value=np.nan) if column.dtype.kind == "f" else column)
        cells = numbers.cast(pa.large_string())
    elif column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        times = column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column.dt.tz_localize(None)
        cells = pa.array(times).cast(pa.large_string())
    else:
        cells = as_text(column.astype(object).map(str).where(column.notna(), "").tolist())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return pa.concat_arrays([as_text([name]), cells.fill_null("")])


def _name(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def read_parquet(data: bytes) -> tuple[Grid, dict[int, pd.Index]]:
    """The cells under a row of names, and by position the columns whose type says that they are times."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_rows(file.metadata.num_rows)
        check_cells("The file", file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file cannot be opened as Parquet ({error}). Write or download it again.") from None
    frame.columns = [_name(label) for label in frame.columns]
    if not is_undated(frame.index):
        frame = frame.rename_axis([name or "index" for name in frame.index.names]).reset_index(allow_duplicates=True)
    columns = list(frame.items())
    times = {
        at: as_labels(pd.Index(column.array))
        for at, (_, column) in enumerate(columns)
        if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)
    }
    return Grid([_as_text(name, column) for name, column in columns], np.arange(len(frame) + 1)), times
