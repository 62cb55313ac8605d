"""Running a predictor over a file, into a table and plots."""

from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError
from forewarn.predictor.batch import predictions, unlabelled_slices
from forewarn.predictor.explain import contributions
from forewarn.predictor.predictor import Predictor
from forewarn.sources.files import progress
from forewarn.sources.layout import Layout
from forewarn.tables import spreadsheet_safe
from forewarn.workspace import whole_or_nothing


def predict_file(
    predictor: Predictor,
    data: Path,
    out: Path,
    layout: Layout,
    runs: Path | None,
    plots: Path | None,
) -> pd.DataFrame:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise ForewarnError(f"Cannot write {out}. Give --out a name ending in .csv or .parquet.")
    if any(
        path and path.resolve() in (out.resolve(), *out.resolve().parents) for path in (data, runs)
    ):
        raise ForewarnError(f"Writing {out} would change the input. Give --out another place.")
    slices = unlabelled_slices(predictor.chain.clocking, data, layout, runs)
    if not len(slices.time):
        gate = predictor.chain.clocking.gate
        raise ForewarnError(
            f"Nothing to predict: {data} is {gate.never_armed if gate else 'empty'}."
        )
    result = predictions(predictor.chain, predictor.policy, slices)
    with whole_or_nothing(out) as partial:
        _write(result, partial)
    if plots:
        _plot_each(predictor, slices, result, plots)
    return result


def _write(result: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        result.to_parquet(path, index=False)
        return
    texts = {
        name: result[name].map(spreadsheet_safe)
        for name in result
        if result[name].dtype.kind == "O"
    }
    pyarrow.csv.write_csv(pa.Table.from_pandas(result.assign(**texts), preserve_index=False), path)


def _plot_each(predictor: Predictor, slices: Episodes, result: pd.DataFrame, folder: Path) -> None:
    from forewarn.plots.shots import prediction
    from forewarn.plots.style import captioned

    about = predictor.about
    caption = (
        f"{about['model']}, trained on {about['dataset']}{' (simulated data)' * about['simulated']}"
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, span in progress(
        list(zip(slices.ids.tolist(), slices.spans(), strict=True)), "Plots"
    ):
        if span.stop > span.start:
            time, risk, rmst, alarm = (
                result.iloc[span][["time", "risk", "rmst", "alarm"]].to_numpy(float).T
            )
            row = int((alarm if alarm.any() else risk).argmax())
            parts = contributions(predictor.chain, slices, span.start + row)
            path = folder / f"{quote(name, safe=' ')}.png"
            traces = (time, risk, rmst)
            figure = captioned(caption, prediction, name, traces, predictor.threshold, row, parts)
            figure.savefig(path)
