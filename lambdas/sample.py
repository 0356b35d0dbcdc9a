"""The point query behind a function URL: ``GET ?lon=&lat=``, or ``POST`` a table or ``{"points": [[lon, lat]]}``."""

import base64
import io
import json
import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs

import numpy as np
import pandas as pd

from irc_core.errors import InputError, SoilIrcError
from irc_core.observations.points import read_points
from irc_core.products.sample import count_gaps, query_of, sample, write_csv
from irc_core.products.selection import Selection, select
from irc_core.store.published import PublishedMap

MAX_BODY_BYTES = 2**20
MAX_POINTS = 10_000
MAX_VALUES = 300_000
MAX_BLOCKS = 5_000  # of the COGs: what a request may make the function read
MAX_RESPONSE_BYTES = 5_900_000  # Lambda's own limit is 6 MB

_PARAMETERS = ("lon", "lat", "property", "statistic", "depth", "version", "format")
_SYNONYMS = {"longitude": "lon", "latitude": "lat", "properties": "property", "statistics": "statistic"}
_MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
_POINTS = 'Give ?lon=-96.5&lat=39.2, or POST a CSV table or {"points": [[-96.5, 39.2]]}.'
_FEWER = "Ask for fewer points, properties, statistics or depths, or run `soil-irc sample`, which has no limit."

Response = dict[str, Any]


def handler(event: dict[str, Any], _context: object = None) -> Response:
    if event.get("requestContext", {}).get("http", {}).get("method", "GET") not in ("GET", "HEAD", "POST"):
        return _response(405, json.dumps({"error": f"Use GET or POST. {_POINTS}"}), allow="GET, HEAD, POST")
    try:
        return _answer(event)
    except InputError as error:
        return _response(400, json.dumps({"error": str(error)}))
    except SoilIrcError:
        # The cause names the bucket, which is the owner's business.
        logging.getLogger(__name__).exception("Cannot read the maps")
        return _response(503, json.dumps({"error": "The maps cannot be read. Try again later."}))


def _answer(event: dict[str, Any]) -> Response:
    parameters, body = _parameters(event), _body(event)
    is_json = body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
    kind = parameters.get("format", ["json" if is_json else "csv"])[-1].lower()
    if kind not in _MEDIA_TYPES:
        raise InputError(f"The formats are {', '.join(_MEDIA_TYPES)}.")
    if body and ("lon" in parameters or "lat" in parameters):
        raise InputError("Give the points in the URL or in the body, not in both.")
    points = _json_points(body) if is_json else _table_points(body) if body else _url_points(parameters)
    published = PublishedMap.open(os.environ["SOIL_IRC_MAPS"], _version(parameters))
    selection = select(published, *(parameters.get(name) for name in ("property", "statistic", "depth")))
    _require_small(published, points, selection)
    table = sample(published, points, selection)
    off_map, unplaced = count_gaps(table, list(selection))
    if kind == "csv":
        write_csv(table, file := io.BytesIO())
        text = file.getvalue().decode()
    else:
        about = {"version": published.version, "citation": published.citation, "off_map": off_map, "unplaced": unplaced}
        cells = table.astype(object).where(table.notna(), None)
        text = json.dumps(about | {"columns": list(table), "rows": cells.to_numpy().tolist()}, separators=(",", ":"))
    if len(json.dumps(text)) > MAX_RESPONSE_BYTES:
        raise InputError(f"The answer would be over {MAX_RESPONSE_BYTES // 1000:,} kB. {_FEWER}")
    counts = {"x-map-version": published.version, "x-points-off-map": off_map, "x-points-unplaced": unplaced}
    return _response(200, text, kind, **counts)


def _parameters(event: dict[str, Any]) -> dict[str, list[str]]:
    given = {name: [text] for name, text in (event.get("queryStringParameters") or {}).items()}
    parameters = {
        _SYNONYMS.get(name, name): texts
        for name, texts in (parse_qs(event.get("rawQueryString") or "") or given).items()
    }
    if unknown := parameters.keys() - set(_PARAMETERS):
        raise InputError(f"There is no parameter '{min(unknown)[:50]}'. The parameters are {', '.join(_PARAMETERS)}.")
    return parameters


def _body(event: dict[str, Any]) -> bytes:
    text = event.get("body") or ""
    try:
        body = base64.b64decode(text, validate=True) if event.get("isBase64Encoded") else text.encode()
    except ValueError:
        raise InputError("The body cannot be decoded.") from None
    if len(body) > MAX_BODY_BYTES:
        raise InputError(f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB. {_FEWER}")
    return body


def _version(parameters: dict[str, list[str]]) -> int | None:
    try:
        return int(parameters["version"][-1]) if "version" in parameters else None
    except ValueError:
        raise InputError("The version must be a whole number.") from None


def _url_points(parameters: dict[str, list[str]]) -> pd.DataFrame:
    if "lon" not in parameters or "lat" not in parameters:
        raise InputError(f"There are no points. {_POINTS}")
    longitudes, latitudes = (",".join(parameters[axis]).split(",") for axis in ("lon", "lat"))
    if len(longitudes) != len(latitudes):
        raise InputError(f"There are {len(longitudes):,} longitudes and {len(latitudes):,} latitudes.")
    return _pairs(list(zip(longitudes, latitudes, strict=True)))


def _json_points(body: bytes) -> pd.DataFrame:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        raise InputError(f"The body is not valid JSON. {_POINTS}") from None
    if isinstance(document, dict) and set(document) != {"points"}:
        raise InputError(f"The body must hold 'points' alone; other choices go in the URL. {_POINTS}")
    return _pairs(document["points"] if isinstance(document, dict) else document)


def _pairs(given: Any) -> pd.DataFrame:
    try:
        pairs = np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(f"Each point must be two numbers. {_POINTS}")
    if not (on_globe := (np.abs(pairs) <= [180, 90]).all(axis=1)).all():
        raise InputError(f"Point {on_globe.argmin() + 1:,} is not a longitude within ±180 and a latitude within ±90.")
    return pd.DataFrame(pairs, columns=["longitude", "latitude"])


def _table_points(body: bytes) -> pd.DataFrame:
    # The reader also opens archives and workbooks, which a small body could make enormous.
    if b"\0" in body:
        raise InputError(f"The body is not CSV text in UTF-8. {_POINTS}")
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "points.csv")
        path.write_bytes(body)
        return read_points([path])


def _require_small(published: PublishedMap, points: pd.DataFrame, selection: Selection) -> None:
    if len(points) > MAX_POINTS:
        raise InputError(f"{len(points):,} points are over the limit of {MAX_POINTS:,}. {_FEWER}")
    if (values := len(points) * (len(selection) + points.shape[1])) > MAX_VALUES:
        raise InputError(f"{values:,} values are over the limit of {MAX_VALUES:,}. {_FEWER}")
    if (blocks := sum(map(len, query_of(published, points).blocks.values())) * len(selection)) > MAX_BLOCKS:
        raise InputError(f"The points lie in {blocks:,} blocks of rasters, over the limit of {MAX_BLOCKS:,}. {_FEWER}")


def _response(status: int, body: str, kind: str = "json", **headers: object) -> Response:
    # No CORS headers: the function URL adds them, and browsers refuse them twice.
    sent = {"content-type": _MEDIA_TYPES[kind], "x-content-type-options": "nosniff", **headers}
    return {"statusCode": status, "headers": {name: str(value) for name, value in sent.items()}, "body": body}
