"""`irdc detect --backend sim`, through the real driver and shell."""

import json

import cv2

from irdc.flow.cli import main


def detect(capsys, *arguments):
    status = main(["detect", *map(str, arguments), "--backend", "sim", "--json"])
    out, err = capsys.readouterr()
    return status, [json.loads(line) for line in out.splitlines()], err


def test_pictures_and_a_video_longer_than_the_queue(bundle, check, capsys):
    status, records, err = detect(capsys, bundle, bundle / "photo.jpg", bundle / "clip.avi")
    assert status == 0
    assert [record.get("frame") for record in records] == [None, *range(12)]
    assert f"{(records[-1]['done_cycle'] - records[0]['done_cycle']) / 12:,.0f} cycles" in err
    check(records)


def test_a_camera_shares_the_queue_and_disappears(bundle, check, capsys, monkeypatch):
    camera = cv2.VideoCapture(str(bundle / "clip.avi"))  # Its reads fail after twelve frames.
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: camera)
    status, records, err = detect(capsys, bundle, 0, bundle / "photo.jpg", "--reconnect", 0)
    assert status == 1 and "irdc: camera 0 stopped sending frames" in err
    assert {record.get("frame") for record in records} >= {11, None}
    check(records)
