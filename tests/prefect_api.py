"""Asking a project's Prefect server."""

import tomllib

import requests
from dotenv import dotenv_values


def address_and_login(project):
    settings = dotenv_values(project.root / ".env")
    url = settings.get("PREFECT_API_URL") or tomllib.loads(project.text("prefect.toml"))["api"]["url"]
    return url, tuple(secret.split(":")) if (secret := settings.get("PREFECT_API_AUTH_STRING")) else None


def ask(project, route, **query):
    url, login = address_and_login(project)
    answer = requests.post(f"{url}/{route}/filter", json=query, auth=login, timeout=30)
    answer.raise_for_status()
    return answer.json()


def newest_run(project):
    return ask(project, "flow_runs", sort="EXPECTED_START_TIME_DESC")[0]


def logs(project):
    own = {"flow_run_id": {"any_": [newest_run(project)["id"]]}}
    return "\n".join(entry["message"] for entry in ask(project, "logs", logs=own))
