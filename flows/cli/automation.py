"""Commands that keep a map up to date by themselves."""

from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from typing import Annotated, Any

import typer

from flows.cli.arguments import StoreArgument

commands = typer.Typer()
PANEL = "Update automatically"
_ECS = "ECS"

Every = Annotated[float, typer.Option(metavar="MINUTES", min=0.1, help="The time between scheduled runs.")]


@commands.command(rich_help_panel=PANEL)
def watch(
    store: StoreArgument,
    every: Every = 60,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The embedded Prefect server's port; 0 is any.")
    ] = 0,
) -> None:
    """Keep the map up to date: read each batch that lands, and publish the next version."""
    from flows.cli.console import out
    from flows.connection import is_configured, is_in_profile, keep_prefect_quiet
    from flows.embedded_server import prefect_server
    from irc_core.store.storage import require_conditional_writes
    from irc_core.store.store import Store

    def say(line: str) -> None:
        printable = "".join(letter if letter.isprintable() else " " for letter in line)  # names come from strangers
        out.print(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {printable}")

    opened = Store(store)
    opened.root_catalog()
    require_conditional_writes(opened.storage)
    keep_prefect_quiet()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        is_embedded = not (is_configured() or is_in_profile())
        if is_embedded:
            say("Starting a Prefect server, as none is configured.")
            wait_for_server = stack.enter_context(prefect_server(port, ui=True))
        from flows.watcher import serve

        if is_embedded:
            say(f"Runs, skill tables and events are at {wait_for_server().removesuffix('/api')}")
        serve(opened, timedelta(minutes=every), say)
    say("Stopped.")


def _ecs(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=_ECS)


@commands.command(rich_help_panel=PANEL)
def deploy(
    store: StoreArgument,
    work_pool: Annotated[str, typer.Option(metavar="NAME", help="The work pool to make or update.")] = "soil-irc",
    pool_type: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="ecs, process, docker, kubernetes, or another worker's.")
    ] = "ecs",
    image: Annotated[str | None, typer.Option(metavar="URI", help="An image with this release installed.")] = None,
    job_variable: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Any job variable: cpu=4096, env.NAME=text.")
    ] = None,
    every: Every = 60,
    burst: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Upload events within this time share one run.")
    ] = 20,
    task_definition: Annotated[str | None, _ecs("ARN", "The task definition of every run.")] = None,
    container: Annotated[str | None, _ecs("NAME", "The container in it that runs the flow.")] = None,
    cluster: Annotated[str | None, _ecs("NAME", "The cluster's name or ARN.")] = None,
    vpc: Annotated[str | None, _ecs("ID", "The VPC; by default, the account's default one.")] = None,
    subnet: Annotated[list[str] | None, _ecs("ID", "A subnet of that VPC.")] = None,
    security_group: Annotated[list[str] | None, _ecs("ID", "A security group of the tasks.")] = None,
    public_ip: Annotated[
        bool, typer.Option("--public-ip", help="For subnets without a NAT gateway.", rich_help_panel=_ECS)
    ] = False,
) -> None:
    """Register a Prefect work pool, and the deployments that watch the store and run its tiles there."""
    from flows.cli.console import out
    from flows.connection import keep_prefect_quiet
    from irc_core.errors import InputError
    from irc_core.store.storage import open_storage, scheme_of

    if not work_pool.strip() or set(work_pool) & set("/%&<>") or work_pool.lower().startswith("prefect"):
        raise InputError("A work pool's name cannot be empty, start with 'prefect', or hold any of / % & < >.")
    if scheme_of(store) != "s3" and (scheme_of(store) or pool_type == "ecs"):
        raise InputError("The pool's jobs could not write to this store. Give an s3:// URL.")
    if (subnet or security_group or public_ip) and not (vpc and subnet):
        raise InputError("A network needs both --vpc and --subnet.")
    keep_prefect_quiet()
    from flows.deployments import merged, parse_variables, register

    network = subnet and {
        "subnets": subnet,
        "securityGroups": security_group or [],
        "assignPublicIp": "ENABLED" if public_ip else "DISABLED",
    }
    flags = {
        "image": image,
        "task_definition_arn": task_definition,
        "container_name": container,
        "cluster": cluster,
        "vpc_id": vpc,
        "network_configuration": network,
    }
    variables = merged({name: value for name, value in flags.items() if value}, parse_variables(job_variable or []))
    url = open_storage(store).url
    names = register(url, work_pool, pool_type, variables, timedelta(minutes=every), timedelta(seconds=burst))
    out.print(f"Registered {' and '.join(names)} in the {pool_type} work pool {work_pool}.")
    out.print(f"They run while a worker does: prefect worker start --pool {work_pool}")
    out.print(
        f'To spread the tiles over the pool too, set tiles_on = "pool:{work_pool}" under [compute] in the settings.'
    )
