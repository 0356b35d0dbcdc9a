import os
import signal
import uuid
from datetime import UTC, datetime

import pytest
import requests

from flows.cli import automation
from irc_core import open_store
from irc_core.errors import StorageError
from irc_core.store.local import LocalStorage
from irc_core.store.storage import open_storage
from tests.support.prefect import ask, events_about, flow_runs, in_background, register
from tests.support.servers import free_port, wait_until
from tests.support.stac import catalog, item, web_site
from tests.support.stores import soil_irc
from tests.support.watching import configure, states, upload


def test_a_burst_becomes_one_version_and_a_batch_during_the_run_is_in_the_next(
    small, new_store, bucket, prefect_url, tmp_path
):
    store, log = upload(new_store, f"{bucket}/watched"), tmp_path / "watch.log"
    storage, opened = open_storage(store), open_store(store)
    configure(store, watch={"poll_seconds": 0.5, "settle_seconds": 1, "interval_seconds": 1})
    biased = small.landscape.profiles(40, 7).assign(ph=lambda table: table["ph"] / 5)
    late = small.landscape.profiles(5, 8)[["profile_id", "longitude", "latitude", "top_cm", "bottom_cm", "ph"]]
    env = {"PREFECT_API_URL": prefect_url}

    def says(text):
        wait_until(lambda: text in log.read_text() or watch.poll() is not None, 400, text)
        assert text in log.read_text()

    with web_site() as lab, in_background("flows.cli", "watch", store, log=log, env=env) as watch:
        lab.pages["/catalog.json"] = catalog()
        configure(store, watch={"sources": [{"url": f"{lab.url}/catalog.json"}]})
        says("Watching")
        wait_until(lambda: len(lab.requests) > 2)
        assert not flow_runs(prefect_url, "soil-irc-watch", "watched")  # idle polls cost no run

        for path in small.batches:
            storage.write(f"inbox/{path.name}", path.read_bytes())
        storage.write("inbox/notes.csv", b"nothing to see")
        storage.write("inbox/biased.csv", biased.to_csv(index=False).encode())
        wait_until(
            lambda: any(key.endswith("plan.json") and "/0001-" in key for key, *_ in storage.entries("runs")), 400
        )
        lab.pages |= {"/late.csv": late.to_csv(index=False).encode(), "/late.json": item("late", "late.csv")}
        lab.pages["/catalog.json"] = catalog("late.json")
        says("Published version 2")
        (skill, *_) = wait_until(lambda: ask(prefect_url, "artifacts/filter", artifacts={"key": {"like_": "watched"}}))
        wait_until(lambda: len(events_about(prefect_url, store, "soil-irc.version.published")) == 2)
        watch.send_signal(signal.SIGTERM)
        assert watch.wait(60) == 0

    plans = [storage.read_json(f"runs/{run}/plan.json") for run in storage.names("runs")]
    assert [len(plan["batches"]) for plan in plans] == [0, 2, 3]
    assert plans[2]["groups"]["texture"] == plans[1]["groups"]["texture"]
    assert opened.status()["up_to_date"]
    assert ("biased.csv", "held") in states(store)
    assert "New RMSE" in skill["data"]
    assert [event["name"] for event in events_about(prefect_url, store, "soil-irc.batch.held")] == ["biased.csv"]
    assert [event["name"] for event in events_about(prefect_url, store, "soil-irc.batch.rejected")] == ["notes.csv"]
    assert "notes.csv (batch" in log.read_text()
    assert "Traceback" not in log.read_text()
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in log.read_text() + str(ask(prefect_url, "logs/filter"))


def test_a_burst_of_upload_events_schedules_one_run(prefect_url):
    store = "s3://soil-maps/burst"
    for _ in range(2):  # registering again must not double the trigger
        register(prefect_url, store, "idle", burst_seconds=600)

    def send(to):
        event = {"event": "soil-irc.batch.uploaded", "resource": {"prefect.resource.id": f"soil-irc.store.{to}"}}
        event |= {"id": str(uuid.uuid4()), "occurred": datetime.now(UTC).isoformat()}
        requests.post(f"{prefect_url}/events", json=[event]).raise_for_status()

    send(f"{store}-other")
    (run,) = wait_until(lambda: send(store) or flow_runs(prefect_url, "soil-irc-watch", "burst"))
    for _ in range(5):
        send(store)
    sent = len(events_about(prefect_url, store, "soil-irc.batch.uploaded"))
    send(store)
    wait_until(lambda: len(events_about(prefect_url, store, "soil-irc.batch.uploaded")) > sent)
    assert [each["id"] for each in flow_runs(prefect_url, "soil-irc-watch", "burst")] == [run["id"]]
    assert run["parameters"] == {"store": store}
    assert (datetime.fromisoformat(run["expected_start_time"]) - datetime.now(UTC)).total_seconds() > 400


def test_a_failing_flow_is_one_line_and_an_event(small, new_store, prefect_url):
    open_store(new_store).submit(small.batches[0])
    next(new_store.glob("observations/batches/*/profiles.parquet")).unlink()
    result = soil_irc("update", new_store, env={"PREFECT_API_URL": prefect_url})
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert "profiles.parquet does not exist" in result.stderr
    (event,) = wait_until(lambda: events_about(prefect_url, new_store, "soil-irc.update.failed"))
    assert result.stderr == f"Error: {event['reason']}\n"


def test_an_unreachable_server_is_named_without_its_password(new_store):
    result = soil_irc("watch", new_store, env={"PREFECT_API_URL": f"http://me:SECRET@127.0.0.1:{free_port()}/api"})
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert "Cannot reach the Prefect server at http://127.0.0.1" in result.stderr
    assert "SECRET" not in result.stderr


def test_a_store_that_ignores_conditional_writes_is_refused(new_store, monkeypatch):
    monkeypatch.setattr(LocalStorage, "swap", lambda *_: True)
    with pytest.raises(StorageError, match="ignores conditional writes"):
        automation.watch(str(new_store))
