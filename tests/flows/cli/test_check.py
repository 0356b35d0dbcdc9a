import pytest
import typer
from typer.testing import CliRunner

from flows.cli.check import check
from irc_core.errors import InputError

MESSY = "Survey\nPit;Lon;Lat;Depth;OC;pH KCl\n=A;21,5;42,5;0-20 cm;15;5,1\nB;21,6;42,5;20-0;12;5\n"
CANONICAL = "profile_id,longitude,latitude,top_cm,bottom_cm,soc\n'=A,21.5,42.5,0,20,1.5\n"


def run(*arguments):
    app = typer.Typer()
    app.command()(check)
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def messy(tmp_path):
    (tmp_path / "messy.csv").write_text(MESSY)
    return tmp_path / "messy.csv"


def test_the_table_goes_to_stdout_and_the_findings_to_stderr(messy, tmp_path):
    result = run(messy, "--unit", "soc=g/kg", "--rejected", tmp_path / "rejected.csv")
    assert result.stdout == CANONICAL
    assert "not pH in water" in result.stderr
    assert "Dropped 1 row: its top is below its bottom (line 4)" in result.stderr
    assert "20-0" in (tmp_path / "rejected.csv").read_text("utf-8")


def test_its_output_reads_back_as_itself(tmp_path):
    (tmp_path / "clean.csv").write_text(CANONICAL)
    assert run(tmp_path / "clean.csv").stdout == CANONICAL


def test_flags_go_before_a_mapping_file(messy, tmp_path):
    (tmp_path / "lab.toml").write_text('units = {soc = "g/kg"}')
    assert run(messy, "--mapping", tmp_path / "lab.toml").stdout == CANONICAL
    assert run(messy, "--mapping", tmp_path / "lab.toml", "--unit", "soc=%").stdout.endswith(",15\n")


def test_mistakes_in_flags_are_named(messy):
    with pytest.raises(InputError, match="NAME=VALUE"):
        run(messy, "--unit", "g/kg")
    with pytest.raises(InputError, match="overwrite"):
        run(messy, "--rejected", messy)
    assert messy.read_text() == MESSY
