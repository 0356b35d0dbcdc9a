import numpy as np
import pytest

from irc_core.soil.grid import Grid
from irc_core.store.aligned import CHUNK, Aligned
from irc_core.store.extract import Extract
from irc_core.store.storage import open_storage

GRID = Grid("EPSG:5070", (1, 0, 0, 0, -1, 0), 300, 530)


@pytest.fixture
def values():
    values = np.random.default_rng(0).random((3, *GRID.shape), np.float32)
    values[:, :100, :100] = np.nan
    return values


@pytest.fixture
def aligned(values, tmp_path):
    aligned = Aligned(open_storage(tmp_path), GRID)
    aligned.create({"covariates": {"covariate": 3}})
    aligned.write("covariates", GRID.whole, values)
    return aligned


def some_pixels(count, seed=0):
    return np.random.default_rng(seed).integers(GRID.shape, size=(count, 2)).T


@pytest.mark.parametrize("count", [0, 1, 8, 100, 5000])
def test_pixels_come_in_the_order_asked_however_scattered(aligned, values, count):
    rows, columns = some_pixels(count)
    np.testing.assert_array_equal(aligned.gather("covariates", rows, columns), values[:, rows, columns].T)


def test_a_lone_pixel_reads_only_its_chunk(aligned, monkeypatch):
    windows, read = [], aligned.read
    monkeypatch.setattr(aligned, "read", lambda array, window: windows.append(window) or read(array, window))
    aligned.gather("covariates", np.array([200]), np.array([300]))
    assert [(window.height, window.width) for window in windows] == [(CHUNK, CHUNK)]


def test_an_extract_gives_what_it_kept_and_looks_up_the_rest(aligned, values):
    nothing, first, second = (Extract(aligned, name) for name in ("nothing", "first", "second"))
    kept, others = some_pixels(50), some_pixels(50, seed=1)
    first.keep("covariates", *kept, nothing)
    rows, columns = np.hstack([others, kept, kept])
    second.keep("covariates", rows, columns, first)
    np.testing.assert_array_equal(first.gather("covariates", rows, columns), values[:, rows, columns].T)
    aligned.storage.delete_folder("inputs")
    np.testing.assert_array_equal(second.gather("covariates", rows, columns), values[:, rows, columns].T)
