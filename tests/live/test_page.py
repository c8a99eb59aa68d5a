import json
import socket
import time
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live import command
from irdc.hw.driver.live import page as module
from irdc.hw.driver.live.meter import Meter
from irdc.hw.driver.live.page import Page
from irdc.hw.driver.live.pipeline import watch
from irdc.hw.driver.live.settings import Settings, Shape
from irdc.hw.driver.live.sources import State, Status

LABEL = '<img src=x onerror="document.title=1">&amp; 猫'


def get(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture
def pages(monkeypatch):
    """The pages that the command opens."""
    opened = []
    monkeypatch.setattr(command, "Page", lambda *args: opened.append(Page(*args)) or opened[0])
    monkeypatch.setattr(module, "_POLL", 0.05)
    return opened


def news(page):
    return json.loads(get(page.server_port, "/news?after=0")[1])


def test_it_serves_on_loopback_until_ctrl_c_despite_a_bad_file(run, video, pages, monkeypatch):
    folder, answers = video().parent, []
    (folder / "bad.jpg").write_text("no picture")

    def look_and_leave(_):
        port = pages[0].server_port
        answers.append(pages[0].socket.getsockname()[0])
        answers.append(get(port, "/", Host=f"localhost:{port}")[0])
        answers.append(get(port, "/news?after=0", Host="elsewhere.example")[0])
        answers.append(get(port, "/page.py")[0])
        answers.append(news(pages[0]))
        raise KeyboardInterrupt

    monkeypatch.setattr(command, "sleep", look_and_leave)
    done = run(folder, "--serve", 0)
    last = answers.pop()
    assert answers == ["127.0.0.1", 200, 403, 404]
    assert (last["state"], last["views"][0]["frame"]["frame"]) == ("ended", 19)
    assert last["errors"] == [f"{folder / 'bad.jpg'} is not a picture in a known format"]
    assert done.status == 1 and pages[0].url in done.err
    assert pages[0].socket.fileno() == -1


def test_a_detector_that_hangs_and_then_fails(run, site, pages, monkeypatch):
    monkeypatch.setattr(module, "STALL", 0.05)
    states = []

    def hang():
        while (now := news(pages[0]))["state"] != "stalled":
            time.sleep(0.01)
        states.append(now)
        raise IrdcError("the accelerator has hung")

    with pytest.raises(IrdcError):
        run(f"http://me:secret@{site}/camera?pwd=secret", "--serve", 0, before=hang)
    assert states[0]["reason"].startswith("the detector has not answered for")
    last = json.loads(pages[0].news(0))
    assert (last["state"], last["reason"]) == ("stopped", "the accelerator has hung")


def test_a_port_in_use_is_named(run, video):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(IrdcError, match=f"cannot serve on 127.0.0.1:{port}: Address"):
            run(video(), "--serve", port)


def test_in_a_browser(browser, finder, video, scene, monkeypatch):
    from selenium.webdriver.support.wait import WebDriverWait

    def wait_for(selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        WebDriverWait(browser, 120, 0.05).until(
            lambda _: text in browser.execute_script(script, selector)
        )

    def rectangles(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => {"
        script += "const r = each.getBoundingClientRect(); return [r.x, r.y, r.right, r.bottom]})"
        return np.array(browser.execute_script(script, selector))

    def show(seen):
        meter.add(seen)
        page.show(seen, meter)

    crowd = np.zeros((128, 192, 3), np.uint8)
    for x, y in np.ndindex(6, 3):
        crowd[40 + 16 * y : 50 + 16 * y, 20 + 16 * x : 30 + 16 * x, 0] = 255
    path = video(f"<b>{'long' * 50}.avi", "FFV1", [scene(), crowd])
    detector, meter = finder(label=LABEL), Meter()
    settings = Settings(lines=[Shape.parse("<i>gate=0,120,192,120")])
    one, many = watch(detector, [path], settings=settings)
    monkeypatch.setattr(module, "STALL", 600)
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)

    with Page(("127.0.0.1", 0), detector.spec.classes, lambda: False, []) as page:
        browser.get(page.url)
        show(one)
        wait_for(".legend", f"{LABEL} 1")
        wait_for("#state", "live")
        wait_for(".name", path.name)
        wait_for(".counts", "<i>gate up 0 · down 0")
        (picture,), (box,) = rectangles("img"), rectangles(".boxes div")
        assert picture == pytest.approx([0, picture[1], 360, picture[1] + 240]) and picture[1] < 120
        corners = (box - np.tile(picture[:2], 2)) * 192 / 360
        assert corners == pytest.approx([48, 32, 128, 96], abs=1)
        assert browser.title == "irdc"

        show(many)
        wait_for(".legend", f"{LABEL} 18")
        labels, boxes = rectangles(".labels span")[:, None], rectangles(".boxes div")
        shared = np.minimum(labels, boxes)[..., 2:] - np.maximum(labels, boxes)[..., :2]
        assert len(labels) > 1 and not (shared > 0.5).all(2).any()

        monkeypatch.setattr(module, "STALL", 0)
        wait_for("#state", "stalled")
        wait_for("#reason", "no frame has come for")
        page.tell(Status(one.frame.source, State.RECONNECTING, "it stopped sending frames"))
        wait_for("#state", "reconnecting")
        wait_for("#reason", "it stopped sending frames")
        page.end()
        wait_for("#state", "ended")
    wait_for("#state", "stopped")
    wait_for("#reason", "irdc ")
