"""Projects made through the API."""

from tests.web.rig import png


def new_project(served, pictures, **asked):
    """`pictures` are by name, with their folders. Returns the project's address in the API."""
    asked = {"name": "Cells", "classes": ["healthy", "rust"], "square_side": None} | asked
    made = served.http.post("/api/teach/projects", json=asked).raise_for_status().json()
    address = f"/api/teach/projects/{made['id']}"
    upload = served.http.post("/api/uploads").json()["id"]
    for path, pixels in pictures.items():
        folder, _, name = path.rpartition("/")
        query = {"name": name, "folder": folder}
        served.http.post(f"/api/uploads/{upload}/files", params=query, content=png(pixels))
    task = served.http.post(f"{address}/photos", json={"upload": upload}).raise_for_status().json()
    assert served.finished(task)["state"] == "done"
    return address


def next_square(served, project, browser="one", besides=()):
    turn = {"browser": browser, "besides": besides}
    return served.http.post(f"{project}/next", json=turn).raise_for_status().json()


def save(served, sheet, labels, state="finished"):
    saving = {"version": sheet["version"], "labels": labels, "state": state}
    return served.http.put(f"/api/teach/squares/{sheet['id']}", json=saving)


def stored_boxes(served, square):
    labels = served.json(f"/api/teach/squares/{square}")["labels"]
    return [(label["class"], [round(side) for side in label["box"]]) for label in labels]
