"""Requests and bytes of each stage of an update, as MinIO counts them."""

import os
import re
import urllib.request
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3

from benchmarks.jobs import LATER_PROFILES, REFERENCE, prepare_store, time_command
from irc_core.pipeline.execution import Addresses, LocalExecutor, Step
from irc_core.pipeline.update import update
from irc_core.store.published import PublishedMap
from tests.support.servers import minio

STORE = "s3://traffic/store"


def counters(endpoint: str) -> Counter[str]:
    with urllib.request.urlopen(f"{endpoint}/minio/metrics/v3/api/requests") as response:
        metrics = response.read().decode()
    counts: Counter[str] = Counter()
    for name, count in re.findall(r'^minio_api_requests_total\{name="(\w+)".*\} (\S+)$', metrics, re.MULTILINE):
        counts["put" if name.startswith(("Put", "List")) else "get"] += round(float(count))
    for name, count in re.findall(r"^minio_api_requests_traffic_(\w+)_bytes\{.*\} (\S+)$", metrics, re.MULTILINE):
        counts[name] += round(float(count))
    return counts


def row(label: str, counts: Counter[str], share: float = 1) -> str:
    requests = f"{counts['get'] * share:,.0f} | {counts['put'] * share:,.0f}"
    return f"| {label} | {requests} | {counts['sent'] * share / 1e6:,.1f} | {counts['received'] * share / 1e6:,.1f} |"


def count_update(endpoint: str) -> dict[str, Counter[str]]:
    stages = {}

    def counting(step: Step, calls: Sequence[Addresses]) -> list[str | None]:
        before = counters(endpoint)
        results = LocalExecutor()(step, calls)
        stages[step.__name__] = counters(endpoint) - before
        return results

    update(STORE, counting)
    return stages


def main() -> None:
    with TemporaryDirectory() as scratch, minio(Path(scratch, "minio")) as endpoint:
        os.environ.update(AWS_ENDPOINT_URL=endpoint, AWS_ACCESS_KEY_ID="testing", AWS_SECRET_ACCESS_KEY="testingsecret")
        boto3.client("s3").create_bucket(Bucket="traffic")
        REFERENCE.write(Path(scratch))
        prepare_store(Path(scratch), STORE)
        print("| | GET and HEAD | PUT and LIST | MB read | MB written |\n|---|--:|--:|--:|--:|")
        first = count_update(endpoint)
        for name, counts in first.items():
            print(row(f"`{name}`", counts))
        tiles = len(PublishedMap.open(STORE).tiles)
        print(row(f"`correct_tile`, for each of the {tiles} tiles", first["correct_tile"], 1 / tiles))
        time_command("submit", STORE, Path(scratch, "later.csv"))
        later = count_update(endpoint)
        for name in ("plan", "publish"):
            print(row(f"`{name}`, after {LATER_PROFILES} more profiles", later[name]))


if __name__ == "__main__":
    main()
