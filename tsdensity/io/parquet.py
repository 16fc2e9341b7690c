"""Parquet files, whose columns come with names and types."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tsdensity._util.errors import InputError
from tsdensity._util.text import as_text
from tsdensity.io.grid import Grid, check_shape
from tsdensity.series.labels import as_labels, is_undated


def read_parquet(data: bytes) -> Grid:
    """The cells under a row of names."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file cannot be opened as Parquet ({error}). Write or download it again.") from None
    frame.columns = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    if not is_undated(frame.index):
        frame = frame.rename_axis([name or "index" for name in frame.index.names]).reset_index(allow_duplicates=True)
    grid = Grid([], np.arange(len(frame) + 1))
    for at, (name, column) in enumerate(frame.set_axis(grid.lines[1:]).items()):
        if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
            grid.times[at] = pd.Series(times := as_labels(pd.Index(column)), column.index)
            cells = pa.array((times.to_timestamp() if times.dtype.kind == "O" else times).tz_localize(None))
        elif column.dtype.kind in "fiu" or pd.api.types.infer_dtype(column) == "decimal":
            grid.numbers[at] = column.astype("Float64")
            cells = pa.array(column)
        else:
            cells = as_text(column.astype(object).map(str).where(column.notna(), "").tolist())
        text = pa.chunked_array(cells.cast(pa.large_string()).fill_null(""))
        grid.columns.append(pa.concat_arrays([as_text([name]), *text.chunks]))
    return grid
