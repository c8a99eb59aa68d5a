"""Tracking and counting on a synthetic road, whose true IDs and crossings are known.

Objects drive both ways in their lanes. Their boxes tremble, some are weak or missing, and a pillar
hides them on the way. The peer, if it is installed, is supervision's ByteTrack and LineZone. Times
are CPU time for a frame.
"""

import importlib.util
import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from irdc.hw.driver.decode import Detection
from irdc.hw.driver.live.counting import Line
from irdc.hw.driver.live.tracker import Tracker

FRAMES, RATE, THRESHOLD = 900, 30, 0.3
ROAD, LINE, PILLAR = 1920, 700, (1200, 1320)
CAR = np.array([60, 36])

Frame = tuple[list[int], list[Detection]]  # the true IDs, and the detections
Step = Callable[[int, list[Detection]], tuple[list[int | None], int]]  # IDs, and the count so far


def road(objects: int) -> tuple[list[Frame], int]:
    """The frames, and how many objects cross the line. One that leaves comes back as a new one."""
    rng, frames = np.random.default_rng(0), []
    lanes = np.arange(objects) // 5
    speeds = (rng.uniform(4, 12, objects) * (-1) ** np.arange(objects))[lanes]
    starts = (np.arange(objects) % 5 + rng.uniform(0, 0.5, objects)) * ROAD / 5
    for frame in range(FRAMES):
        laps, x = np.divmod(starts + speeds * frame, ROAD)
        centres = np.stack([x, 40 + 44 * lanes], 1)
        boxes = np.hstack([centres - CAR / 2, centres + CAR / 2]) + rng.normal(0, 1.5, (objects, 4))
        scores = np.where(rng.random(objects) < 0.1, 0.2, rng.uniform(0.5, 0.9, objects))
        seen = np.flatnonzero((rng.random(objects) > 0.05) & ((x < PILLAR[0]) | (x > PILLAR[1])))
        found = [Detection("car", float(scores[n]), tuple(boxes[n].tolist())) for n in seen]
        frames.append(([int(laps[n]) * objects + n for n in seen], found))
    passes = (starts + speeds * np.array([[0], [FRAMES - 1]]) - LINE) // ROAD
    return frames, int(np.abs(passes[1] - passes[0]).sum())


def ours() -> Step:
    tracker, line = Tracker(THRESHOLD, 2 * RATE), Line("", [(LINE, 0), (LINE, 9999)])

    def step(frame: int, found: list[Detection]) -> tuple[list[int | None], int]:
        tracks = tracker.update(found, frame)
        counts = line.update([(t, each) for t, each in zip(tracks, found, strict=True) if t])
        return [t and t.id for t in tracks], sum(sum(way.values()) for way in counts.values())

    return step


def peer() -> Step:
    import supervision as sv

    tracker = sv.ByteTrack(THRESHOLD, lost_track_buffer=2 * RATE, frame_rate=RATE)
    line = sv.LineZone(sv.Point(LINE, 0), sv.Point(LINE, 9999), [sv.Position.CENTER])

    def step(frame: int, found: list[Detection]) -> tuple[list[int | None], int]:
        boxes, scores = np.array([each.box for each in found]), [each.score for each in found]
        given = sv.Detections(boxes, None, np.array(scores), np.zeros(len(found), int))
        given["index"] = np.arange(len(found))
        tracked = tracker.update_with_detections(given)
        line.trigger(tracked)
        ids = dict(zip(tracked.data.get("index", ()), tracked.tracker_id, strict=True))
        return [ids.get(index) for index in range(len(found))], line.in_count + line.out_count

    return step


def measure(step: Step, frames: list[Frame]) -> tuple[float, int, int]:
    """Seconds a frame, the times that an object's ID changed, and the count."""
    start = time.process_time()
    results = [step(number, found) for number, (_, found) in enumerate(frames)]
    seconds = (time.process_time() - start) / len(frames)
    histories = defaultdict(list)
    for (truth, _), (ids, _) in zip(frames, results, strict=True):
        for true_id, given in zip(truth, ids, strict=True):
            histories[true_id] += [given] if given else []
    switches = sum(np.count_nonzero(np.diff(ids)) for ids in histories.values())
    return seconds, switches, results[-1][1]


if __name__ == "__main__":
    ways = {"irdc": ours, "supervision": peer}
    for objects in 5, 30, 100:
        frames, crossings = road(objects)
        print(f"{objects} objects, {FRAMES} frames, {crossings} crossings")
        times = []
        for name in filter(importlib.util.find_spec, ways):
            seconds, switches, count = measure(ways[name](), frames)
            times.append(seconds)
            speed = f"{seconds * 1e3:6.2f} ms {seconds / times[0]:5.1f}×"
            print(f"  {name:12}{speed}  {switches:4} ID switches  {count:5} counted")
