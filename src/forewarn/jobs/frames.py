"""Writing a frame to the file that `--out` names."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from forewarn.errors import ForewarnError
from forewarn.jobs.outputs import refuse_inputs
from forewarn.tables import spreadsheet_safe


def check_output(out: Path, *inputs: Path | None) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise ForewarnError(f"Cannot write {out}. Give --out a name ending in .csv or .parquet.")
    refuse_inputs(out, "--out", *inputs)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
        return
    safe = frame.rename(columns=spreadsheet_safe)
    for name in safe:
        if safe[name].dtype.kind == "O":
            safe[name] = safe[name].map(spreadsheet_safe)
    pyarrow.csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), path)
