import json

from tests.support.stores import soil_irc


def test_the_demo_publishes_two_versions_through_the_flow(tmp_path):
    result = soil_irc("demo", tmp_path / "demo")
    assert result.returncode == 0, result.stderr
    assert "simulated" in result.stdout
    status = json.loads(soil_irc("status", tmp_path / "demo", "--json").stdout)
    assert status["version"] == 2
    assert all(skill["posterior"]["rmse"] < skill["prior"]["rmse"] for skill in status["skill"].values())
