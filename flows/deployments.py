"""The deployments, and the work pool that runs them."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from prefect.client.schemas.actions import WorkPoolCreate, WorkPoolUpdate
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.types.entrypoint import EntrypointType
from prefect.workers.base import BaseWorker

from flows.connection import OrchestrationError, connected
from flows.events import BATCH_UPLOADED, resource_id, short_name
from flows.pool import tiles_flow
from flows.watch import watch_flow
from irc_core.errors import InputError
from irc_core.release import RELEASE

_PACKAGES = {"ecs": "prefect-aws", "docker": "prefect-docker", "kubernetes": "prefect-kubernetes"}


def watch_options(store: str, every: timedelta, burst: timedelta) -> dict[str, Any]:
    """The first event schedules a run for the end of the burst, so the events that the trigger skips lose nothing."""
    trigger = DeploymentEventTrigger(
        name=f"soil-irc upload to {short_name(store)}",
        expect={BATCH_UPLOADED},
        match={"prefect.resource.id": resource_id(store)},
        within=burst,
        schedule_after=burst,
    )
    return {
        "description": f"Keeps {store} up to date.",
        "version": RELEASE,
        "parameters": {"store": store},
        "interval": every,
        "triggers": [trigger],
        "entrypoint_type": EntrypointType.MODULE_PATH,
    }


def register(
    store: str, pool: str, pool_type: str, variables: Mapping[str, Any], every: timedelta, burst: timedelta
) -> list[str]:
    """Make or update the work pool and both deployments. Returns the deployments' names."""
    _register_pool(pool, pool_type, variables)
    deployments = [
        # The limit only saves work: racing runs are safe.
        RunnerDeployment.from_flow(
            watch_flow,
            short_name(store),
            work_pool_name=pool,
            concurrency_limit=1,
            **watch_options(store, every, burst),
        ),
        RunnerDeployment.from_flow(
            tiles_flow, pool, work_pool_name=pool, version=RELEASE, entrypoint_type=EntrypointType.MODULE_PATH
        ),
    ]
    with connected():
        for deployment in deployments:
            deployment.apply()
    return [deployment.full_name for deployment in deployments]


def parse_variables(assignments: Sequence[str]) -> dict[str, Any]:
    """From ``cpu=4096`` and ``env.NAME=text``. A value is JSON where it can be; one for the environment is text."""
    variables: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        name, _, key = path.partition(".")
        if not (name and equals):
            raise InputError("Give each job variable as KEY=VALUE, such as cpu=4096 or env.NAME=text.")
        try:
            value = text if name == "env" and key else json.loads(text)
        except ValueError:
            value = text
        variables = merged(variables, {name: {key: value} if key else value})
    return variables


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = [name for name in over if isinstance(over[name], dict) and isinstance(base.get(name), dict)]
    return {**base, **over, **{name: base[name] | over[name] for name in both}}


def _register_pool(name: str, pool_type: str, variables: Mapping[str, Any]) -> None:
    """The job variables become the pool's defaults. Whatever else was set on an existing pool stays."""
    with connected() as client:
        try:
            existing = client.read_work_pool(name)
        except ObjectNotFound:
            existing = None
        if existing and existing.type != pool_type:
            raise InputError(f"The work pool {name} is of type {existing.type}. Give that --type, or another name.")
        template = (existing and existing.base_job_template) or _default_template(pool_type)
        known = template["variables"]["properties"]
        if unknown := sorted(set(variables) - set(known)):
            raise InputError(f"A {pool_type} pool has no job variable {unknown[0]}. It has {', '.join(sorted(known))}.")
        for variable, value in variables.items():
            known[variable]["default"] = value
        if existing:
            client.update_work_pool(name, WorkPoolUpdate(base_job_template=template))
        else:
            client.create_work_pool(WorkPoolCreate(name=name, type=pool_type, base_job_template=template))


def _default_template(pool_type: str) -> dict[str, Any]:
    if worker := BaseWorker.get_worker_class_from_type(pool_type):
        return worker.get_default_base_job_template()
    package = _PACKAGES.get(pool_type, "the Prefect integration that brings its worker")
    raise OrchestrationError(f"There is no worker of type {pool_type} here. Install {package}.")
