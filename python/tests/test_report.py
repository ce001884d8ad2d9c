"""The report in real Chromium."""

import shutil

import falter
import numpy as np
import pytest
from conftest import require
from playwright.sync_api import expect, sync_playwright
from toys import Uneven, constant

NASTY = '"><img src=x onerror=alert(1)></script><script>alert(2)</script>;|'


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    require(path, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a report. Any error, dialog or request that it makes fails the test."""
    troubles = []

    def visit(report, **options):
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", troubles.append)
        page.on("console", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == report.as_uri() or troubles.append(sent))
        page.goto(report.as_uri())
        return page

    yield visit
    assert troubles == []


@pytest.fixture(scope="module")
def parking(tmp_path_factory):
    found = falter.run("parking", "builtin:demo", random=2000, out=tmp_path_factory.mktemp("run"))
    rules = falter.explain(found, budget=1500)["rules"]
    return found, rules, found.report()


def test_it_opens_with_the_verdict_and_the_rules(visit, parking):
    _, rules, report = parking
    page = visit(report, viewport={"width": 1280, "height": 720})
    expect(page.locator(".verdict").first).to_contain_text("The risk is")
    expect(page.locator("li").first).to_contain_text(rules[0]["text"])
    expect(page.locator("li").first).to_be_in_viewport()


def test_the_map_counts_the_episodes_and_follows_the_keyboard(visit, parking):
    found, _, report = parking
    page = visit(report)
    page.get_by_label("Up").select_option("goal_lane_idx")
    across = page.get_by_label("Across")
    across.select_option("heading_ego")
    across.press("ArrowUp")
    expect(page.locator("caption")).to_contain_text("goal_lane_idx (across)")
    failed = [one.failed for one in found.episodes if one.scenario["goal_lane_idx"] == 19]
    corner = page.locator("#map tr").first.locator("td").last
    expect(corner).to_have_attribute("title", f"{sum(failed)} of {len(failed)} failed")


def test_playback_works_by_keyboard_and_its_command_replays_it(visit, parking, cli):
    page = visit(parking[2])
    card = page.locator("article").first
    car, button = card.locator("svg .end"), card.get_by_role("button")
    last, step = car.get_attribute("d"), card.locator("output").inner_text()
    for _ in range(6):
        if not button.evaluate("own => own === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    expect(card.locator("output")).to_have_text("step 0")
    expect(car).to_have_attribute("d", card.locator("svg .start").get_attribute("d"))
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(button).to_have_text("Pause")
    expect(card.locator("output")).to_have_text(step, timeout=30_000)
    expect(car).to_have_attribute("d", last)
    command = card.locator("code").inner_text().removeprefix("falter ")
    assert card.locator("h3").inner_text() in cli(command, status=1).stdout


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_narrow_screen_and_can_be_read_in_either_scheme(visit, parking, scheme):
    page = visit(parking[2], viewport={"width": 320, "height": 640}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    def luminance(selector, name):
        colour = page.locator(selector).first.evaluate(f"own => getComputedStyle(own).{name}")
        channels = np.array(colour[4:-1].split(","), float) / 255
        return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    paper, ink = luminance("body", "backgroundColor"), luminance(".quiet", "color")
    assert (paper / ink if scheme == "light" else ink / paper) >= 4.5


def test_signals_play_back_and_users_text_stays_text(visit):
    space = {"x": falter.Real(0, 1), NASTY: falter.Choice([NASTY, "plain"])}
    found = falter.run(
        Uneven, constant(), random=60, space=space, kind=lambda _: NASTY, workers=0, out="a <b> 'c"
    )
    page = visit(found.report())
    expect(page.locator("h3")).to_have_text(NASTY)
    page.get_by_label("Across").select_option(NASTY)
    expect(page.locator("#map th[scope=col]").first).to_have_text(NASTY[:40])
    page.get_by_role("slider").press("Home")
    assert float(page.locator(".readout").inner_text()) == pytest.approx(
        found.failures[0].scenario["x"], abs=0.01
    )
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
