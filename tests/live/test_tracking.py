"""Drawn videos whose objects, crossings and occlusions are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irdc.hw.driver.decode import Detection
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.counting import Line, Zone
from irdc.hw.driver.live.tracker import Tracker

COLOURS = {"red": (240, 30, 20), "green": (20, 240, 30), "dim": (150, 30, 20), "wall": (99, 99, 99)}


def moving(colour, start, speed, size=(24, 14), frames=range(1000)):
    """A patch at a steady speed, as a function from the frame's number to its colour and box."""

    def at(frame):
        x, y = np.add(start, np.multiply(speed, frame)).round().astype(int)
        return frame in frames and (colour, (x, y, x + size[0], y + size[1]))

    return at


@pytest.fixture
def film(video):
    def film(name, length, *things):
        frames = [np.full((192, 192, 3), 60, np.uint8) for _ in range(length)]
        for number, frame in enumerate(frames):
            for colour, box in filter(None, (thing(number) for thing in things)):
                x1, y1, x2, y2 = np.maximum(box, 0)
                frame[y1:y2, x1:x2] = COLOURS[colour]
        return video(f"{name}.avi", "FFV1", frames, rate=25)

    return film


def ids(records, label=None):
    found = (each for record in records for each in record["detections"])
    return {each["track"] for each in found if label in (None, each["label"])}


def test_two_videos_are_counted_apart_by_class_and_direction(run, film, frames_of, tmp_path):
    road = film(
        "road",
        90,
        *(moving("red", (-30 - 70 * n, 20), (4, 0)) for n in range(3)),
        moving("green", (-60, 50), (5, 0)),
        *(moving("green", (200 + 80 * n, 80), (-4, 0)) for n in range(2)),
        moving("red", (-30, 170), (4, 0)),  # past the line's end
        moving("red", (10, 120), (0.5, 0)),  # not as far as the line
    )
    lift = film("lift", 40, moving("red", (30, 10), (0, 4)), moving("green", (90, 170), (0, -4)))
    shapes = "--line", "gate=96,150,96,0@1", "--line", "0,50%,100%,50%@2"
    done = run(road, lift, *shapes, "--zone", "bay=0,100,100,192", "--json", "-o", tmp_path / "out")
    first, second = ([r for r in done.records if r["image"] == str(p)] for p in (road, lift))
    assert first[-1]["counts"] == {
        "gate": {"right": {"red": 3, "green": 1}, "left": {"green": 2}},
        "bay": {"in": {"red": 2}, "out": {"red": 1}, "inside": {"red": 1}},
    }
    assert second[-1]["counts"]["line 1"] == {"down": {"red": 1}, "up": {"green": 1}}
    assert (ids(first), ids(second)) == (set(range(1, 9)), {1, 2})
    assert f"{road}, gate: left 2 (green 2); right 4 (red 3, green 1)" in done.err
    assert frames_of(tmp_path / "out" / "road.mp4")[-1][140, 96] == pytest.approx(
        (255, 214, 10), abs=70
    )


@pytest.mark.parametrize("speed", [2, 3, 6])
def test_objects_keep_their_ids_and_are_counted_behind_a_pillar(run, film, speed):
    cars = [moving("red", (-4 * lane, 60 + 20 * lane), (speed, 0)) for lane in range(3)]
    oncoming = moving("red", (170, 120), (-speed, 0))
    pillar = moving("wall", (70, 0), (0, 0), size=(56, 192))
    records = run(
        film("a", 170 // speed, *cars, oncoming, pillar), "--line", "96,0,96,192", "--json"
    ).records
    assert any(not record["detections"] for record in records)
    lanes = {(f["track"], round(f["box"][1])) for r in records for f in r["detections"]}
    assert len(lanes) == len(ids(records)) == 4
    assert records[-1]["counts"]["line 1"] == {"right": {"red": 3}, "left": {"red": 1}}


def test_objects_that_pass_over_one_another(run, film):
    things = moving("red", (0, 80), (3, 0)), moving("green", (168, 76), (-3, 0), size=(30, 22))
    records = run(film("a", 55, *things), "--track", "--json").records
    assert len(ids(records, "red")) == len(ids(records, "green")) == 1 and len(ids(records)) == 2
    assert "counts" not in records[0]


def test_weak_boxes_carry_a_track_but_are_not_reported(run, film):
    bright = moving("red", (0, 80), (2, 0), frames=[*range(10), *range(60, 70)])
    path = film("a", 70, moving("dim", (0, 80), (2, 0)), bright, moving("dim", (0, 9), (2, 0)))
    tracked = run(path, "--line", "96,0,96,192", "--track-memory", 0.2, "--json").records
    assert ids(tracked) == {1} and tracked[55]["counts"]["line 1"]["right"] == {"red": 1}
    for record, plain in zip(tracked, run(path, "--json").records, strict=True):
        assert [{**found, "track": 1} for found in plain["detections"]] == record["detections"]


def test_weak_boxes_do_not_make_an_object_of_one_mistake(run, film):
    things = moving("dim", (0, 80), (4, 0)), moving("red", (0, 80), (4, 0), frames=[3])
    last = run(film("a", 30, *things), "--line", "96,0,96,192", "--json").records[-1]
    assert last["counts"] == {"line 1": {"left": {}, "right": {}}}


def test_a_folder_of_pictures_is_a_sequence(run, save, tmp_path):
    for number in range(5):
        save(f"{number}.png", 8 + 4 * number)
    assert run(tmp_path, "--track").out.count("red #1\n") == 5


def test_a_zone_says_what_is_inside_it_in_a_single_picture(run, save):
    (record,) = run(save("a.png"), "--zone", "0,0,99,99", "--zone", "99,0,192,99", "--json").records
    assert [zone["inside"] for zone in record["counts"].values()] == [{"red": 1}, {}]


def follow(boxes, counter, step=1, labels=None):
    tracker, seen = Tracker(0.5, 50), set()
    for frame, box in enumerate(boxes):
        found = [Detection(labels[frame] if labels else "car", 0.9, tuple(box))]
        tracks = tracker.update(found, frame * step)
        seen |= {track.id for track in tracks}
        counts = counter.update(list(zip(tracks, found, strict=True)))
    return seen, counts


def test_a_car_that_waits_on_the_line_is_counted_once():
    ys = np.r_[np.arange(40, 100, 4), np.random.default_rng(0).normal(100, 2, 200), 104:160:4]
    boxes = [(0, y - 20, 40, y + 20) for y in ys]
    assert follow(boxes, Line("", [(0, 100), (99, 100)])) == ({1}, {"down": {"car": 1}, "up": {}})
    zone = Zone("", [(0, 100), (99, 100), (0, 999)])
    assert follow(boxes, zone)[1] == {"in": {"car": 1}, "out": {}, "inside": {"car": 1}}


def test_a_class_that_flickers_is_counted_as_the_likelier():
    boxes = [(x, 0, x + 40, 40) for x in range(0, 60, 3)]
    labels = ["bus" if frame % 4 in (0, 3) and frame > 8 else "car" for frame in range(20)]
    seen, counts = follow(boxes, Line("", [(50, 0), (50, 99)]), labels=labels)
    assert (seen, counts["right"]) == ({1}, {"car": 1})


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.floats(0, 6.28), st.floats(2, 24), st.floats(-0.7, 0.7), st.integers(1, 5))
def test_any_speed_heading_and_dropped_frames(heading, speed, tilt, step):
    direction = np.array([np.cos(heading), np.sin(heading)])
    centres = [direction * speed * frame for frame in range(-8, 9)]
    end = 50 * np.array([-np.sin(heading + tilt), np.cos(heading + tilt)])
    line = Line("", [tuple(end), tuple(-end)])
    seen, counts = follow([np.r_[centre - 10, centre + 10] for centre in centres], line, step)
    (way,) = (way for way in counts if counts[way])
    axis, sign = {"right": (0, 1), "left": (0, -1), "down": (1, 1), "up": (1, -1)}[way]
    across = direction - end * (direction @ end) / 2500
    assert seen == {1} and counts[way] == {"car": 1} and sign * across[axis] > 0


def test_what_has_been_gone_for_too_long_is_another_object():
    tracker, found = Tracker(0.5, 10), [Detection("car", 0.9, (0, 0, 9, 9))]
    frames = 0, 1, 2, 13, 25
    assert [tracker.update(found, frame)[0].id for frame in frames] == [1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--line", "500,0,500,99"], "line 1 lies outside the frame of 192×128"),
        (["--line", "9,9,9,9"], "the same point"),
        (["--zone", "0,0,9,9,18,18"], "zone 1 has no area"),
        (["--line", "0,9,9,9@2"], "@2 names no source"),
        (["--line", "a=0,9,9,9", "--zone", "a=0,0,9,9@1"], "are called a"),
    ],
)
def test_a_shape_that_could_count_nothing_is_refused(run, save, options, cause):
    with pytest.raises(IrdcError, match=cause):
        run(save("a.png"), *options)


@pytest.mark.parametrize("line", ["1,2,3", "0,0.5,1,0.5", "a,b,c,d", "0,0,9,nan", "0,0,9,9,5,5"])
def test_so_is_what_is_no_line(run, line, capsys):
    with pytest.raises(SystemExit):
        run("a.png", "--line", line)
    assert f"argument --line: {line} " in capsys.readouterr().err
