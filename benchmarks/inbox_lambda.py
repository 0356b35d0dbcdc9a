"""Time the inbox Lambda's handler, cold and warm, on small and large SQS batches.

Each call reads its key from moto's Secrets Manager and posts to a real Prefect server, both on loopback.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import boto3

from flows.embedded_server import prefect_server
from lambdas import inbox
from tests.support.cloud import moto_server, sqs_event, upload_notice

SIZES = (1, 100, 10_000)  # the stack sends at most 100 messages at once, and Lambda allows 10,000


def sqs_batch(size: int) -> Any:
    return sqs_event(*(upload_notice(f"inbox/field+survey+{number}.csv") for number in range(size)))


def call(batch: Any) -> None:
    if inbox.handler(batch, None)["batchItemFailures"]:
        raise SystemExit("Prefect refused the event.")


def in_new_process(code: str) -> None:
    subprocess.run([sys.executable, "-c", code], cwd=Path(inbox.__file__).parent, check=True)


def cpu_seconds() -> float:
    """Of this process and of its children that have ended, which leaves out the servers."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def median_milliseconds(job: Callable[[], None], repeats: int) -> tuple[float, float]:
    """Wall and CPU."""
    wall, cpu = [], []
    for _ in range(repeats):
        started, used = time.perf_counter(), cpu_seconds()
        job()
        wall.append(time.perf_counter() - started)
        cpu.append(cpu_seconds() - used)
    return 1000 * statistics.median(wall), 1000 * statistics.median(cpu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="the median of 3 calls, not 11")
    repeats = 3 if parser.parse_args().small else 11
    first_call = f"import inbox; assert not inbox.handler({json.dumps(sqs_batch(1))}, None)['batchItemFailures']"
    jobs = {
        "Cold: start Python and import": partial(in_new_process, "import inbox"),
        "Cold: that and the first message": partial(in_new_process, first_call),
        **{f"Warm: a batch of {size:,}": partial(call, sqs_batch(size)) for size in SIZES},
    }
    os.environ.pop("PREFECT_API_URL", None)  # never send these events to a server in use
    with TemporaryDirectory() as scratch, prefect_server() as wait_for_server, moto_server(Path(scratch)) as endpoint:
        os.environ.update(AWS_ENDPOINT_URL=endpoint, AWS_ACCESS_KEY_ID="testing", AWS_SECRET_ACCESS_KEY="testingsecret")
        os.environ.update(AWS_DEFAULT_REGION="us-east-1", SOIL_IRC_STORE="s3://soil")
        secret = boto3.Session().client("secretsmanager").create_secret(Name="prefect", SecretString="key")
        os.environ["PREFECT_API_KEY_SECRET"] = secret["ARN"]
        wait_for_server()
        print("| Inbox Lambda | Wall, ms | CPU, ms |\n|---|---:|---:|")
        for label, job in jobs.items():
            wall, cpu = median_milliseconds(job, repeats)
            print(f"| {label} | {wall:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
