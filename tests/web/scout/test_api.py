from tests.web.rig import bunch, png, scene


def test_a_folder_of_photos_is_scouted_and_a_damaged_one_is_named(served, options):
    folder = options.folders[0]
    for name, content in ("a.png", png(scene(2))), ("b.png", png(bunch(1))), ("c.png", b"no"):
        (folder / name).write_bytes(content)
    task = served.http.post("/api/scout/start", json={"path": str(folder)}).json()
    assert (task["total"], served.finished(task)["state"]) == (3, "done")
    (run,) = served.json("/api/runs", job="scout")
    summary = served.json(f"/api/runs/{run['id']}")["summary"]
    assert (summary["leaves"], summary["diseased"]) == (4, 3)
    assert "c.png: not a readable" in served.http.get(f"/scout/{run['id']}").text


def test_one_walk_at_a_time_and_only_on_videos_or_folders(served, options):
    playlist = options.folders[0] / "list.m3u8"
    playlist.write_text("#EXTM3U\n")
    assert served.http.post("/api/scout/start", json={"path": str(playlist)}).status_code == 400
    statuses = [served.http.post("/api/scout/start", json={}).status_code for _ in range(2)]
    assert statuses == [202, 409]
