import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_the_report_works_offline_on_a_phone_and_on_a_desktop(compared):
    out, _, _ = compared
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        for width in (375, 1280):
            page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
            events = []
            page.on("request", lambda request, events=events: events.append(request.url[:5]))
            page.on("pageerror", events.append)
            page.goto((out / "report.html").as_uri())
            assert set(events) <= {"file:", "data:"}
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator(".verdict").bounding_box()["y"] < 200
            assert page.locator(".verdict").inner_text().startswith("Pick: ")
            assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)").count(True) >= 4
            page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("img").last.bounding_box()["width"] > 300
            for text in ("<b>x</b>", "=1+1", "<i>m</i> $a^$"):
                assert page.get_by_role("rowheader", name=text).count() >= 1
            assert page.locator("i, script").count() == 0

            table = page.locator(".scroll").first
            last = table.get_by_role("columnheader").last
            last.scroll_into_view_if_needed()
            assert last.bounding_box()["x"] < width
            assert table.get_by_role("rowheader").first.bounding_box()["x"] >= 0
