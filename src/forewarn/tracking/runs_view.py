"""The table of runs that the UI opens on: models and their validation scores, best first."""

import json
from collections import Counter
from contextlib import suppress

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from forewarn.durations import parse_duration
from forewarn.tracking.registry import IS_JOB
from forewarn.tracking.runs import every_page

VIEW = "forewarn"  # MLflow keeps a shared view in a tag of its experiment, under this key
RECENT = 50  # jobs, whose scores give the columns
SORTED_BY = {"auwtc": "val/auwtc_ms", "rmst": "val/rmst_error_disruptive"}


def newest_experiment(client: MlflowClient) -> str | None:
    """The id of the one with the latest job, or else with the latest run."""
    experiments = [found.experiment_id for found in every_page(client.search_experiments)]
    latest = client.search_runs(experiments, IS_JOB, max_results=1)
    latest = latest or client.search_runs(experiments, max_results=1)
    return latest[0].info.experiment_id if latest else None


def share_view(client: MlflowClient, experiment: str) -> str:
    """The view's key. It is empty for a user who may only read, who gets the plain table."""
    view, tag = json.dumps(_view(client, experiment)), f"mlflow.sharedViewState.{VIEW}"
    with suppress(MlflowException):
        if client.get_experiment(experiment).tags.get(tag) != view:
            client.set_experiment_tag(experiment, tag, view)
        return VIEW
    return ""


def _view(client: MlflowClient, experiment: str) -> dict[str, object]:
    jobs = [run.data for run in client.search_runs([experiment], IS_JOB, max_results=RECENT)]
    logged = {name for job in jobs for name in job.metrics}
    aurocs = [name for name in logged if name.startswith("val/auroc_") and name.count("/") == 1]
    aurocs.sort(key=lambda name: parse_duration(name.removeprefix("val/auroc_")))
    objectives = Counter(job.params["metric"] for job in jobs if "metric" in job.params)
    usual = [SORTED_BY.get(name, f"val/{name}") for name, _ in objectives.most_common(1)]
    scores = [it for it in dict.fromkeys([*usual, *aurocs, "val/auwtc_ms"]) if it in logged]
    baseline = [f"baseline/{it}" for it in scores[:1] if f"baseline/{it}" in logged]
    columns = ["params.`model`", "params.`metric`", "tags.`version`"]
    columns += [f"metrics.`{name}`" for name in [*scores[:1], *baseline, *scores[1:]]]
    view: dict[str, object] = {
        "selectedColumns": [*columns, "attributes.`Dataset`"],
        "columnOrder": columns,
        "columnWidths": {name: max(100, 7 * len(name)) for name in columns if "/" in name},
    }
    if scores:
        view |= {"orderByKey": f"metrics.`{scores[0]}`", "orderByAsc": "rmst" in scores[0]}
    return view
