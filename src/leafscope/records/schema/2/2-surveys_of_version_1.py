"""Make each survey of version 1 a run with a result.

Version 1 kept photos and plots in the store, and the rest of a result in its output folder. Where
that folder has gone, the store's part is the result.
"""

import json
import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import Any

import shapely

Record = dict[str, Any]
_SETTINGS = ("height", "footprint", "canopy_height", "pitch", "shoot_size", "resized", "confidence")
_VERDICT = ("name", "photos", "area_m2", "flown", "density", "low", "high", "verdict", "advice")
_URGENCY = {"ready": 0, "unknown": 1, "not_ready": 2}


def migrate(store: sqlite3.Connection) -> None:
    surveys = store.execute("SELECT * FROM old_surveys ORDER BY id").fetchall()
    taken = {row["id"] for row in store.execute("SELECT id FROM runs")}
    free = max([0, *taken, *(survey["id"] for survey in surveys)])
    for survey in surveys:
        free += survey["id"] in taken
        _move(store, survey, free if survey["id"] in taken else survey["id"])
    for table in ("old_survey_plots", "old_survey_photos", "old_surveys"):
        store.execute(f"DROP TABLE {table}")


def _move(store: sqlite3.Connection, survey: sqlite3.Row, run_id: int) -> None:
    photos, plots = (
        store.execute(
            f"SELECT * FROM {t} WHERE survey_id = ? ORDER BY id", [survey["id"]]
        ).fetchall()
        for t in ("old_survey_photos", "old_survey_plots")
    )
    old = json.loads(survey["settings"])
    settings = {name: old[name] for name in _SETTINGS if name in old} | {"model": survey["model"]}
    if plots:
        settings["threshold"] = plots[-1]["threshold"]
    model = {
        "path": survey["model"],
        "digest": survey["model_digest"],
        "confidence": old.get("confidence", 0),
        "simulated": bool(survey["simulated"]),
        "classes": [],
    }
    result = None
    if plots or survey["folder"]:
        result = _result(survey, photos, plots)
        settings["threshold"] = result.pop("threshold") or settings.get("threshold", 50)
        result |= {"run_id": run_id, "settings": settings, "model": model}
    store.execute(
        "INSERT INTO runs (id, job, status, settings, model, simulated, folder, started, result) "
        "VALUES (?, 'survey', ?, ?, ?, ?, ?, ?, ?)",
        [
            *(run_id, "done" if result else "interrupted", json.dumps(settings)),
            *(survey[key] for key in ("model", "simulated", "folder", "started")),
            result and json.dumps(result),
        ],
    )
    chosen = json.dumps([photo["name"] for photo in photos] if old.get("chosen") else [])
    store.execute(
        "INSERT INTO surveys (id, run_id, source, chosen, watched, served, model, boundaries) "
        "VALUES (?, ?, ?, ?, ?, 0, ?, '[]')",
        [survey["id"], run_id, survey["source"], chosen, survey["watched"], json.dumps(model)],
    )
    for photo in photos:
        boxes_id = store.execute(
            "INSERT INTO survey_boxes (model, digest, settings, boxes) VALUES (?, ?, ?, ?)",
            [model["digest"], photo["digest"], f"version 1, photo {photo['id']}", photo["boxes"]],
        ).lastrowid
        kept = "id, name, size, modified_ns, digest, count, taken, latitude, longitude, area_m2"
        store.execute(
            f"INSERT INTO survey_photos (run_id, boxes_id, problem, {kept}) "
            f"SELECT ?, ?, ?, {kept} FROM old_survey_photos WHERE id = ?",
            [run_id, boxes_id, photo["problem"] and json.dumps(photo["problem"]), photo["id"]],
        )


def _result(survey: sqlite3.Row, photos: list[sqlite3.Row], plots: list[sqlite3.Row]) -> Record:
    recorded = [_plot(plot, photos) for plot in plots]
    files = _result_files(survey) or {}
    if files:
        shown, by_name = files["plots"], {photo["name"]: _photo(photo) for photo in photos}
        listed = [
            photo | row | {"image": image}
            for image, row in files["photos"]
            if (photo := next(filter(None, map(by_name.get, _endings(image))), None))
        ]
    else:
        by_day = sorted(recorded, key=lambda plot: plot["flown"] or "")
        latest = {plot["name"]: plot for plot in by_day}.values()
        ranked = sorted(latest, key=lambda plot: (_URGENCY[plot["verdict"]], -plot["density"]))
        shown = [plot | {"order": order} for order, plot in enumerate(ranked, 1)]
        listed = [_photo(photo) for photo in photos]
    # The store has the figures unrounded, and the day that the user gave.
    current = []
    for plot in shown:
        twins = (each for each in reversed(recorded) if _is_same_flight(each, plot))
        if twin := next(twins, None):
            recorded.remove(twin)
        current.append(plot | (twin or {}) | {"count": plot["count"]})
    return {
        "format_version": 1,
        "source": survey["source"],
        "folder": survey["folder"],
        "photos": listed,
        "plots": current,
        "earlier": recorded,
        "unreadable": files.get("unreadable", []),
        "notes": files.get("notes", []),
        "calibration": plots[-1]["calibration"] if plots else None,
        "threshold": files.get("threshold"),
    }


def _is_same_flight(recorded: Record, shown: Record) -> bool:
    is_same_day = shown["flown"] in (None, recorded["flown"])
    return bool(shown["photos"] and recorded["name"] == shown["name"] and is_same_day)


def _photo(photo: sqlite3.Row) -> Record:
    place = None if photo["latitude"] is None else [photo["latitude"], photo["longitude"]]
    has_density = photo["area_m2"] and not photo["problem"]
    return {key: photo[key] for key in ("name", "digest", "count", "taken", "area_m2")} | {
        "width": 0,
        "height": 0,
        "position": place,
        "outline": place and {"type": "Point", "coordinates": place[::-1]},
        "density": photo["count"] / photo["area_m2"] if has_density else None,
        "used_m2": photo["area_m2"] if has_density else 0,
        "reason": photo["problem"],
    }


def _plot(plot: sqlite3.Row, photos: list[sqlite3.Row]) -> Record:
    """Which photos it used is worked out again, so that history can tell a fuller result."""
    outline = shapely.from_geojson(plot["outline"])
    by_day: dict[str, Record] = defaultdict(dict)
    for photo in photos:
        place = photo["longitude"], photo["latitude"]
        is_outside = outline and None not in place and not shapely.intersects_xy(outline, *place)
        if photo["area_m2"] and not photo["problem"] and not is_outside:
            by_day[(photo["taken"] or plot["flown"] or "")[:10]][photo["digest"]] = {
                "photo": photo["name"],
                "digest": photo["digest"],
                "count": photo["count"],
                "area": photo["area_m2"],
            }
    return {key: plot[key] for key in _VERDICT} | {
        "outline": json.loads(plot["outline"] or "null"),
        "used": list(by_day[(plot["flown"] or "")[:10]].values()),
        "count": round(plot["density"] * plot["area_m2"] / (plot["calibration"] or 1)),
    }


def _result_files(survey: sqlite3.Row) -> Record | None:
    """None where they are missing or damaged."""
    try:
        whole, plots, photos = (
            json.loads(Path(survey["folder"], name).read_bytes())
            for name in ("survey.json", "plots.geojson", "photos.geojson")
        )
        return {
            "threshold": whole["threshold"],
            "notes": whole["notes"],
            "unreadable": [
                {"name": Path(each["image"]).name, **each} for each in whole["unreadable"]
            ],
            "plots": [
                {key: each["properties"][key] for key in (*_VERDICT, "order", "count")}
                | {"outline": each["geometry"]}
                for each in plots["features"]
            ],
            "photos": [_photo_in_file(each) for each in photos["features"]],
        }
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _photo_in_file(feature: Record) -> tuple[str, Record]:
    row = feature["properties"]
    return row["image"], {key: row[key] for key in ("density", "plot", "used_m2", "reason")} | {
        "outline": feature["geometry"],
        "sides_m": row["width_m"] and [row["width_m"], row["height_m"]],
    }


def _endings(image: str) -> list[str]:
    """The files name a photo by the path that was typed, and the store from the survey's folder."""
    parts = Path(image.encode(errors="backslashreplace").decode()).parts
    return ["/".join(parts[start:]) for start in range(len(parts))]
