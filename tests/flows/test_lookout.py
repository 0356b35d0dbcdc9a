from itertools import pairwise

from flows import lookout as looking_out
from flows.lookout import Backoff, Lookout
from irc_core import open_store
from irc_core.store.store import Store


def test_the_lookout_tells_each_change_once(small, new_store):
    said = []
    lookout = Lookout(Store(new_store), said.append)
    assert not lookout.look()
    batch = open_store(new_store).submit(small.batches[0]).batch
    assert lookout.look()
    assert lookout.look()
    open_store(new_store).withdraw(batch.id)
    assert not lookout.look()
    assert [line.split(" is ")[1].split(",")[0] for line in said] == ["accepted", "withdrawn"]


def test_work_that_keeps_failing_waits_and_new_work_does_not():
    backoff = Backoff()
    assert not backoff.allows(set())
    assert backoff.allows({"a"})
    backoff.note_run({"a"})
    assert not backoff.allows({"a"})
    assert backoff.allows({"a", "b"})


def test_failing_work_is_tried_again_at_doubling_intervals_up_to_an_hour(monkeypatch):
    backoff, tried = Backoff(), []
    for second in range(0, 12_000, 15):
        monkeypatch.setattr(looking_out, "monotonic", lambda now=second: now)
        if backoff.allows({"a"}):
            backoff.note_run({"a"})
            tried.append(second)
    assert [later - earlier for earlier, later in pairwise(tried)] == [15, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600]


def test_a_file_that_waits_is_told_once_and_starts_no_run(new_store):
    said = []
    lookout = Lookout(Store(new_store), said.append)
    (new_store / "inbox/lab.csv").write_text("profile_id,longi")
    assert not lookout.look()
    assert not lookout.look()
    assert said == ["inbox/lab.csv waits: lab.csv ends in mid-line. It is read if it stays so for 60 s."]
