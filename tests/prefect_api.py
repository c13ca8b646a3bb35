"""Asking a project's Prefect server."""

import tomllib

import requests


def ask(project, route, **query):
    url = tomllib.loads(project.text("prefect.toml"))["api"]["url"]
    answer = requests.post(f"{url}/{route}/filter", json=query, timeout=30)
    answer.raise_for_status()
    return answer.json()


def newest_run(project):
    return ask(project, "flow_runs", sort="EXPECTED_START_TIME_DESC")[0]


def logs(project):
    own = {"flow_run_id": {"any_": [newest_run(project)["id"]]}}
    return "\n".join(entry["message"] for entry in ask(project, "logs", logs=own))
