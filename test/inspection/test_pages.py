"""The live page and the report, in a real browser, and the animation."""

import dataclasses
import http.client
import os
import shutil
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from rule_samples import FORMS, LIST, NASTY

from dfql_ros.experiments.animation import animate
from dfql_ros.experiments.records import record_of
from dfql_ros.inspection.live import LivePage
from dfql_ros.inspection.record import Step
from dfql_ros.inspection.report import report
from dfql_ros.inspection.watch import Watch
from dfql_ros.training.run import train

OFFLINE = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        self.driver.get(address)

    def all(self, selector, expression="textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => e.{expression})"
        return self.driver.execute_script(script, selector)

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 60, 0.1).until(lambda _: condition())

    def wait_for(self, selector, text):
        self.until(lambda: text in "".join(self.all(selector)))

    def drawn(self, selector):
        return self.all(selector, "getTotalLength()")[0] > 0

    @property
    def complaints(self):
        return self.driver.get_log("browser")


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for argument in OFFLINE + ["--no-sandbox"] * as_root:
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield Browser(driver)


@pytest.fixture(scope="module")
def run():
    return train({"preset": "paper", "sim.dead_sensor": 3}, 600)


def step_at(x, state=(0.5, 0.3, 0.0, 0.0)):
    pose = [x, 0.2, 0.0]
    return Step(600, list(state), [5.0], pose, pose, [0.5] + [0.0] * 7, None, True, "")


def watching(record, name=""):
    watch = Watch(name)
    watch.note_record(record)
    watch.note_step(step_at(0.1, [0.5] * len(record.spaces.inputs)))
    return watch


def with_rules(run, rule_base):
    count = len(rule_base.spaces.inputs)
    return dataclasses.replace(
        record_of(run.capture()),
        rule_base=rule_base,
        stated_range=rule_base.spaces.input_range,
        states=np.linspace(np.zeros(count), 1, 600),
        decisions=np.zeros((600, count + 3)),
    )


def hostile(record):
    rule_base = FORMS["hostile names"]
    return dataclasses.replace(
        record,
        rule_base=rule_base,
        stated_range=rule_base.spaces.input_range,
        parameters=record.parameters | dict.fromkeys(("behaviour", "arena"), NASTY[0]),
        states=np.tile([0, 0.5, 1, 0, 0, 0], (600, 1)) * np.linspace([1, 0, 1, 1, 1, 1], 1, 600),
        decisions=np.zeros((600, 9)),
    )


def test_the_live_page_follows_the_robot(browser, run):
    watch = Watch("/red")
    with closing(LivePage(watch, 0)) as page:
        browser.open(page.address)
        browser.wait_for("#verdict", "Waiting")
        watch.note_record(record_of(run.capture()))
        watch.note_step(step_at(0.1))
        browser.wait_for("#verdict", "ahead_right never changes")
        browser.wait_for("#rules", "IF left is")
        assert browser.driver.title == "wall following /red"
        assert browser.all("#action") == ["turn right 5 deg"]
        assert all(map(browser.drawn, ["#walls", "#trail", "#rays", "#seeing", "#curves .curve"]))
        assert len(browser.all("#memberships .curve")) == len(watch.record.rule_base.sets)
        assert browser.all("#rules li")[0].endswith(watch.strongest()[0].text)

        watch.note_step(step_at(0.1)._replace(exploring=True))
        browser.wait_for("#action", "exploring: turn right 5 deg")

        (before,) = browser.all("#robot", "getBoundingClientRect().x")
        watch.note_step(step_at(0.3)._replace(action=None, needs_help="the robot rebooted"))
        browser.wait_for("#alarm", "the robot rebooted")
        assert browser.all("#robot", "getBoundingClientRect().x")[0] > before
        assert browser.all("#action") == ["a reflex drives"]
        assert not browser.complaints
    browser.wait_for("#alarm", "The inspector has stopped")


def test_a_real_robot_gets_odometry_and_range_hits(browser, run):
    saved = run.capture()
    journal = saved.state("log")
    journal["current"]["contacts"] = None  # there is no ground truth
    with closing(LivePage(watching(record_of(saved, journal)), 0)) as page:
        browser.open(page.address)
        browser.wait_for("#where", "Odometry and range hits")
        assert browser.drawn("#trail")
        assert not browser.drawn("#walls")
        assert browser.all("#hits", "getAttribute('d')")[0].startswith("M0.1")


def test_two_robots_get_a_page_each(browser, run):
    record = record_of(run.capture())
    with closing(LivePage(watching(record, "/red"), 0)) as red:
        taken = urlsplit(red.address).port
        with closing(LivePage(watching(record, "/blue"), taken)) as blue:
            for page, name in ((red, "/red"), (blue, "/blue")):
                browser.open(page.address)
                browser.wait_for("h1", name)


def test_the_server_only_shows_its_own_pages_to_this_machine():
    def status(method, path, **headers):
        with closing(http.client.HTTPConnection(urlsplit(page.address).netloc)) as connection:
            connection.request(method, path, headers=headers)
            return connection.getresponse().status

    with closing(LivePage(Watch(""), 0)) as page:
        assert urlsplit(page.address).hostname == "127.0.0.1"
        assert status("GET", "/now") == 200
        assert status("POST", "/now") == 501
        assert status("GET", "/../live.py") == 404
        assert status("GET", "/now", Host="elsewhere.invalid") == 403


def test_names_stay_text_in_both_pages(browser, run, tmp_path):
    record = hostile(record_of(run.capture()))
    (tmp_path / "report.html").write_text(report(record), encoding="utf-8")
    with closing(LivePage(watching(record), 0)) as page:
        for address, scripts in ((page.address, 1), ((tmp_path / "report.html").as_uri(), 0)):
            browser.open(address)
            browser.wait_for("#memberships", NASTY[0])
            browser.wait_for("#rules, table", "THEN")
            assert browser.all("h1") == [NASTY[0]]
            assert len(browser.all("img, script")) == scripts
            assert not browser.complaints


def test_the_report_shows_the_run_and_its_rules_by_use(browser, dfql, run, tmp_path):
    (tmp_path / "rules.json").write_text(run.capture().to_text())
    assert "ahead_right never changes" in dfql("report", tmp_path / "rules.json")
    browser.open((tmp_path / "rules.html").as_uri())
    assert all(map(browser.drawn, [".walls", ".trail", "#curves .curve", "#memberships .curve"]))
    assert browser.all(".surface image")
    shares = [float(share.rstrip("%")) for share in browser.all("td.bar")]
    usage = run.agent.learner.rule_base().usage
    assert shares == pytest.approx(sorted(100 * usage / usage.sum(), reverse=True), abs=0.06)
    assert 0 < len(browser.all("mark")) == (usage < 10).sum()
    assert not browser.driver.execute_script("return performance.getEntriesByType('resource')")
    assert not browser.complaints


@pytest.mark.parametrize(("preset", "fewest"), [("default", 2), ("paper", 4)])
def test_the_report_draws_every_leaf_of_a_politree(preset, fewest):
    values = {"behaviour": "mountain_car", "learner": "rl_hnfp", "preset": preset}
    record = record_of(train(values, 1500).capture())
    partition = report(record).partition('class="cell" d="')[2].partition('"')[0]
    assert partition.count("M") == len(record.rule_base) >= fewest


def test_the_report_draws_every_box_of_a_partition(run):
    record = with_rules(run, FORMS["discrete boxes"])
    partition = report(record).partition('class="cell" d="')[2].partition('"')[0]
    assert partition.count("M") == len(record.rule_base)


def test_both_pages_show_a_list_in_its_order_and_its_sets_in_centimetres(browser, run, tmp_path):
    record = with_rules(run, dataclasses.replace(FORMS["list"], usage=np.arange(5.0) + 20))
    written = [line for line in LIST.splitlines() if not line.startswith("SET")]
    (tmp_path / "report.html").write_text(report(record), encoding="utf-8")
    browser.open((tmp_path / "report.html").as_uri())
    assert browser.all("td.bar + td", "innerText") == written
    assert "fully at 3.35 cm or more, not at all under 2.85 cm" in browser.all("#sets td")
    with closing(LivePage(watching(record), 0)) as page:
        browser.open(page.address)
        browser.wait_for("#rules", "ELSE")
        browser.wait_for(".reading", "0.5 (2.5 cm)")
        assert browser.all("#rules li > span") == written
        assert browser.all("#rules li > b") == ["100%", "0%", "0%", "0%", "0%"]
        assert not browser.complaints


def test_rules_that_vote_are_shown_so(run):
    record = with_rules(run, FORMS["voting"])
    assert "These rules vote" in report(record)
    assert watching(record).now()["rules"][0]["conclusion"].startswith("vote for turn")


def test_the_animation_has_a_frame_for_each_stride(tmp_path):
    animate(tmp_path / "learning.gif", pace=(2, 20, 2))
    with Image.open(tmp_path / "learning.gif") as gif:
        assert gif.n_frames == 3
