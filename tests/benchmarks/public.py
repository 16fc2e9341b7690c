"""The default forecaster beside Chronos-2, on your own copy of some tasks of fev-bench and GIFT-Eval.

python -m tests.benchmarks.public FOLDER [WINDOWS]

FOLDER has a file TASK.parquet or TASK.csv for any of the tasks in public_tasks.csv, with the columns unique_id, ds, y
and the task's regressors. WINDOWS keeps only that many of each task's latest windows. It needs the extra `chronos`.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from chronos import BaseChronosPipeline

import tsdensity as tsd
from tests.benchmarks.measure import print_table

TASKS = pd.read_csv(Path(__file__).with_name("public_tasks.csv"), keep_default_na=False)
DECILES = np.arange(1, 10) / 10


def columns(names):
    return [name for name in names.split("|") if name]


def read(path, count):
    """Evenly spaced series, as many as the task has."""
    table = pd.read_csv(path, parse_dates=["ds"]) if path.suffix == ".csv" else pd.read_parquet(path)
    every = [rows.astype({"y": float}) for _, rows in table.sort_values("ds").groupby("unique_id")]
    return [every[k] for k in np.unique(np.linspace(0, len(every) - 1, count).round().astype(int))]


def ours(task, pasts, futures):
    known = pd.concat(futures)[["unique_id", "ds", *columns(task.known)]] if task.known else None
    panel = tsd.forecast_panel(pd.concat(pasts), task.horizon, known_exog=known, exog=columns(task.past) or None)
    return np.array([panel[rows["unique_id"].iloc[0]].quantile(DECILES) for rows in pasts])


def theirs(pipeline, task, pasts, futures):
    def numbers(rows, names):
        return {name: rows[name].to_numpy(float) for name in columns(names)}

    inputs = [
        {
            "target": past["y"].to_numpy(),
            "past_covariates": numbers(past, f"{task.known}|{task.past}"),
            "future_covariates": numbers(future, task.known),
        }
        for past, future in zip(pasts, futures, strict=True)
    ]
    found = pipeline.predict_quantiles(inputs, task.horizon, list(DECILES), batch_size=100, cross_learning=True)[0]
    return np.array([each[0].numpy() for each in found])


def window(pipeline, task, every, back):
    """For each model, the mean scaled pinball loss and the CPU time, from `back` rows before the end."""
    every = [rows for rows in every if rows["y"].iloc[:-back].count() > task.season + 1]
    pasts, futures = [rows.iloc[:-back] for rows in every], [rows.iloc[-back:].iloc[: task.horizon] for rows in every]
    scales, figures = np.array([rows["y"].diff(task.season).abs().mean() for rows in pasts]), []
    for forecast in (ours, lambda *given: theirs(pipeline, *given)):
        start = time.process_time()
        errors = np.array([rows["y"] for rows in futures])[..., None] - forecast(task, pasts, futures)
        losses = np.nanmean(np.maximum(DECILES * errors, (DECILES - 1) * errors), axis=(1, 2))
        figures.append([np.nanmean(losses[scales > 0] / scales[scales > 0]), time.process_time() - start])
    return figures


def main(folder, windows=0):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    pipeline, found = BaseChronosPipeline.from_pretrained("amazon/chronos-2"), {}
    for task in TASKS.itertuples():
        if path := next(Path(folder).glob(f"{task.task}.*"), None):
            backs = task.horizon * np.linspace(1, task.span, task.windows).round().astype(int)[: int(windows) or None]
            every = read(path, task.series)
            found[task.task] = np.sum([window(pipeline, task, every, back) for back in backs], axis=0)
    ratios = {name: own / peer for name, (own, peer) in found.items()}
    own, peer = sum(found.values())[:, 1]
    ratios["All"] = np.exp(np.log([loss for loss, _ in ratios.values()]).mean()), own / peer
    rows = [[name, f"{loss:.3f}", f"{seconds:.2f}"] for name, (loss, seconds) in ratios.items()]
    print_table(["Task", "Loss over Chronos-2's", "CPU time over its"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
