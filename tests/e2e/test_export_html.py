# SPDX-License-Identifier: MIT
"""The HTML report, driven in Chromium, and the Chrome trace, read by its DevTools."""
import json
import sqlite3
from collections import Counter
from contextlib import closing

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

import browser
import made_up_recording as made_up
from exports import HOSTILE, MAKE_HOSTILE, SHOWN, export, many_launches, record_example
from support import TestCase, view

READ_TRACE = """
    const [text, done] = arguments;
    import("./models/trace/trace.js").then(async ({ TraceModel }) => {
        const model = TraceModel.Model.createWithAllHandlers();
        await model.parse(JSON.parse(text).traceEvents);
        const trace = model.parsedTrace();
        done([...(trace.data ?? trace).Renderer.processes].flatMap(([pid, { threads }]) =>
            [...threads.values()].flatMap(({ name, entries }) => entries.map(e => [pid, name, e.name, e.dur]))));
    }).catch(error => done(String(error)));"""
SECTIONS = ["Summary", "Timeline", "Flame graph", "Source", "Tables"]


class Html(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.page = browser.start()
        cls.addClassCleanup(cls.page.quit)

    def open(self, recording, *options):
        self.page.get("about:blank")
        for log in "browser", "performance":
            self.page.get_log(log)
        address = export(recording, "html", *options).as_uri()
        self.page.get(address)
        self.addCleanup(self.assert_quiet, address)

    def assert_quiet(self, address):
        self.assertEqual(self.page.get_log("browser"), [])
        events = (json.loads(entry["message"])["message"] for entry in self.page.get_log("performance"))
        self.assertEqual({event["params"]["request"]["url"] for event in events
                          if event["method"] == "Network.requestWillBeSent"} - {"data:,"}, {address})

    def settle(self):
        self.page.execute_async_script(
            "setTimeout(() => requestAnimationFrame(() => requestAnimationFrame(arguments[0])), 20)")

    def follow(self, text):
        self.page.find_element(By.PARTIAL_LINK_TEXT, text).click()
        self.settle()

    def press(self, *keys):
        ActionChains(self.page).send_keys(*keys).perform()
        self.settle()

    def find(self, selector):
        return self.page.find_element(By.CSS_SELECTOR, f"section:not([hidden]) {selector}")

    def texts(self, selector):
        return self.page.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)",
                                        f"section:not([hidden]) {selector}")

    def in_view(self):
        return [float(self.find("canvas").get_attribute(f"data-{end}")) for end in ("from", "to")]

    def click_launch(self, launch):
        """Fills the middle of the timeline with its time, and clicks there in its track."""
        y = self.page.execute_script("""
            const { launch, gpu_start_ns, gpu_end_ns } = arguments[0];
            const row = timelineRows().find(row => row.onGpu && row.bars.some(bar => bar.launch === launch));
            location.hash = `timeline/${gpu_start_ns}/${gpu_end_ns}`;
            return AXIS_HEIGHT + (row.index + 0.5) * ROW_HEIGHT;""", launch)
        self.settle()
        canvas = self.find("canvas")
        ActionChains(self.page).move_to_element_with_offset(canvas, 0, round(y - canvas.rect["height"] / 2)).click().perform()

    def test_from_a_kernel_in_the_timeline_to_its_source_and_hot_path(self):
        recording = record_example(self.dir / "run.db", "time,count,callpath,paths", "mandelbrot-cl", 32)
        (summary,) = view(recording, "summary")
        hottest = max(view(recording, "lines"), key=lambda row: row["instructions"])
        launch = next(row for row in view(recording, "launches") if row["kernel"] == "mandelbrot")
        self.open(recording)
        self.assertIn(f"instructions{summary['instructions']:,}", self.texts(".figures div"))
        self.assertRegex(self.find(".verdict").text, "^Bound by")

        self.follow("Timeline")
        start, end = self.in_view()
        ActionChains(self.page).scroll_from_origin(ScrollOrigin.from_element(self.find("canvas")), 0, -500).perform()
        self.settle()
        zoomed = self.in_view()
        self.assertLess(zoomed[1] - zoomed[0], 0.8 * (end - start))
        self.page.find_element(By.XPATH, "//button[.='GPU work']").click()
        self.settle()
        self.assertAlmostEqual(self.in_view()[0], start, delta=1)
        self.click_launch(launch)
        self.assertRegex(self.find(".detail").text, "^mandelbrot · kernel.* after clEnqueueNDRangeKernel")
        self.follow("source")
        self.assertEqual(self.texts("[aria-label=Source] .chosen td"),
                         [str(hottest["line"]), f"{hottest['instructions']:,}", f"{hottest['lane_use']:.0%}", hottest["source"]])
        self.assertEqual(sum(int(text.replace(",", "")) for text in self.texts("[aria-label=Assembly] .chosen td:nth-child(2)")),
                         hottest["instructions"])
        path = view(recording, "paths", "-k", "mandelbrot")[0]
        steps = path["blocks"] + [path["next_block"]] * (path["next_block"] is not None)
        self.assertEqual(set(self.texts(".edge.hot")), {f"{a} → {b}" for a, b in zip(steps, steps[1:])})

        self.follow("Flame graph")
        self.assertIn(f"{summary['instructions']:,} instructions", self.find(".detail").text)
        self.assertLessEqual({"main", "clEnqueueNDRangeKernel", "mandelbrot"}, set(self.texts(".flame button")))
        self.find(".flame button[title*='mandelbrot.cl:20']").click()
        self.settle()
        self.assertEqual(self.texts("[aria-label=Source] .chosen td")[0], "20")

    def test_the_bar_has_the_set_up_that_the_verdict_counts(self):
        self.open(made_up.write(self.dir / "run.db"))
        self.assertRegex(self.texts(".verdict")[0], "CPU 100% of 1.50 s, with")
        self.assertIn("GPU idle 1.50 s", self.texts(".legend span"))
        self.assertIn("GPU times include the instrumentation", self.texts(".note")[0])

    def test_the_call_that_submits_a_list_is_drawn_as_one(self):
        self.open(record_example(self.dir / "run.db", "time", "mandelbrot-ze", 32))
        bars = self.page.execute_script("""return timelineRows().filter(row => !row.onGpu).flatMap(row => row.bars)
            .filter(bar => bar.launch).map(bar => [bar.track.lane, bar.start, bar.kind, bar.name])""")
        self.assertEqual((len(bars), len(set(map(tuple, bars)))), (20, 4))

    def test_a_finding_leads_to_its_line(self):
        self.open(record_example(self.dir / "run.db", "check", "increment", "racy"))
        self.follow("2 defects")
        self.assertIn("race", self.texts("td"))
        self.find("td.number a").click()
        self.settle()
        self.assertIn("*counter += 1;", self.texts("[aria-label=Source] .chosen")[0])

    def test_a_stall_is_blamed_as_the_view_blames_it_whichever_kernels_are_shown(self):
        recording = record_example(self.dir / "run.db", "time,callpath", "bound", "stall")
        gaps = sorted(view(recording, "gaps"), key=lambda row: -row["duration_ns"])[:10]
        self.open(recording, "-k", "none")
        self.follow("Timeline")
        self.assertEqual(self.texts(f"td:nth-child({self.texts('th').index('in function') + 1})")[:10],
                         [row["function"] or "–" for row in gaps])

    def test_the_keyboard_is_enough(self):
        self.open(made_up.write(self.dir / "a.db"))
        self.press(Keys.TAB * 2, Keys.ENTER)
        start, end = self.in_view()
        # Past three sections, the theme and four buttons.
        self.press(Keys.TAB * 9)
        self.press(Keys.RIGHT, Keys.RIGHT, "ww")
        self.assertEqual(self.find(".detail").text, "spin · kernel · at 0.002005 s · 2.00 µs · 5.00 µs after zeCall · source")
        self.assertAlmostEqual((end - start) / (self.in_view()[1] - self.in_view()[0]), 4)
        self.press(Keys.ENTER)
        self.find("[aria-label=Source]").send_keys(Keys.DOWN)
        self.assertEqual(self.texts(".chosen td:first-child"), ["9", "0x80"])
        self.page.back()
        self.settle()
        self.assertTrue(self.find("canvas").is_displayed())

    def test_tables_sort_and_filter_and_the_theme_turns(self):
        self.open(made_up.write(self.dir / "a.db"))
        self.follow("Tables")
        Select(self.find("select")).select_by_value("ioctls")
        for expected in ["1,200", "3", "2"], ["2", "3", "1,200"]:
            self.page.find_element(By.XPATH, "//th/button[.='calls']").click()
            self.assertEqual(self.texts(f"td:nth-child({self.texts('th').index('calls') + 1})"), expected)
        self.find("[type=search]").send_keys("gem_c")
        self.assertEqual(len(self.texts("tbody tr")), 1)
        body = self.page.find_element(By.TAG_NAME, "body")
        before = body.value_of_css_property("background-color")
        self.page.find_element(By.ID, "theme").click()
        self.assertNotEqual(body.value_of_css_property("background-color"), before)

    def test_a_map_keeps_all_its_digits(self):
        recording = record_example(self.dir / "run.db", "time", "mandelbrot-ze", 32)
        with closing(sqlite3.connect(recording)) as db, db:
            db.execute("INSERT INTO maps VALUES (1, 'a', 'p.cl', NULL, 'hash', 'unsigned', 1, NULL), "
                       "(2, 'b', 'p.cl', NULL, 'array', 'floating', 1, NULL)")
            db.executemany("INSERT INTO map_entries (map_id, process_id, copy, key, value) VALUES (?, 1, 1, ?, ?)",
                           [(1, -64, 2**53 + 1), (1, -128, 5), (2, 0, 0.000125)])
        self.open(recording)
        self.follow("Tables")
        Select(self.find("select")).select_by_value("maps")
        self.page.find_element(By.XPATH, "//th/button[.='value']").click()
        self.assertEqual(self.texts("td"), [str(2**64 - 64), f"{2**53 + 1:,}", str(2**64 - 128), "5", "0", "0.000125"])

    def test_sources_with_one_path_keep_their_own_lines(self):
        self.open(made_up.write(self.dir / "a.db", "INSERT INTO sources SELECT 2, path, 'a = b;' FROM sources",
                                "UPDATE instructions SET source_id = 2, line = 1 WHERE kernel_id = 2"))
        self.follow("Flame graph")
        self.assertLessEqual({"spin.cl:1 · a = b;", "spin.cl:8 · while (i > 0)"}, set(self.texts(".flame button")))

    def test_hostile_names_stay_text(self):
        self.open(made_up.write(self.dir / "a.db", *MAKE_HOSTILE), "-k", f"[{HOSTILE[0]}<]*")
        for section in SECTIONS:
            self.follow(section)
            self.assertIn(SHOWN, "".join(self.texts("*")), section)
        self.assertEqual(self.page.execute_script("return [window.harmed, document.images.length, document.scripts.length]"),
                         [None, 0, 2])

    def test_a_recording_without_anything_opens(self):
        self.open(made_up.write(self.dir / "a.db", *(f"DELETE FROM {table}" for table in made_up.TABLES if table != "recording"),
                                "UPDATE recording SET complete = 0, end_ns = NULL, command = NULL"))
        self.assertIn("incomplete", self.find(".warning").text)
        for section in SECTIONS:
            self.follow(section)
            self.assertTrue(self.find("*").text, section)

    def test_a_long_run_is_merged_but_keeps_its_sums_and_its_pause(self):
        self.open(made_up.write(self.dir / "a.db", "DELETE FROM launches", many_launches(120_000)))
        self.follow("Timeline")
        bars, count, busy_ns, pause_ns = self.page.execute_script("""
            const { bars } = timelineRows().find(row => row.onGpu);
            return [bars.length, d3.sum(bars, bar => bar.count), d3.sum(bars, bar => bar.busy),
                    d3.max(d3.pairs(bars, (a, b) => b.start - a.end))];""")
        self.assertLessEqual(bars, 100_000)
        self.assertEqual((count, busy_ns, pause_ns), (120_000, 120_000 * 3000, 50_007_000))
        self.assertIn("are merged", "".join(self.texts(".note")))
        self.follow("0.609995 s")
        self.assertEqual([round(ns / 1e6) for ns in self.in_view()], [585, 685])

    def test_a_huge_kernel_has_its_table_cut_and_all_its_assembly(self):
        self.open(made_up.write(
            self.dir / "a.db",
            "WITH RECURSIVE n (i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM n LIMIT 12000) "
            "INSERT INTO instructions SELECT 1, 4096 + 16 * i, i, 'nop', '', 1, 'nop ' || i, NULL, NULL FROM n",
            "INSERT INTO block_counts SELECT 1, 1, block, 1, 1 FROM instructions WHERE block > 3"))
        self.page.execute_script(f"location.hash = 'code/1/{4096 + 16 * 12003}'")
        self.settle()
        self.assertIn("nop 12003", self.texts(".chosen td"))
        self.assertIn("more than 300 blocks", self.find(".graph").text)
        self.follow("Tables")
        Select(self.find("select")).select_by_value("blocks")
        self.assertRegex("".join(self.texts(".note")), r"only the first \d,\d+ rows")

    def test_devtools_read_the_chrome_trace(self):
        recording = made_up.write(self.dir / "a.db", ("UPDATE kernels SET name = ? WHERE id = 1", HOSTILE))
        self.page.get("devtools://devtools/bundled/devtools_app.html")
        slices = self.page.execute_async_script(READ_TRACE, export(recording, "chrome").read_text())
        self.assertIsInstance(slices, list, slices)
        found = Counter()
        for pid, track, name, microseconds in slices:
            if track == "GPU queue 0" and name not in ("copy", "fill"):
                found[pid, name] += round(microseconds * 1000)
        self.assertEqual(found, {(row["pid"], row["kernel"]): row["gpu_ns"] for row in view(recording, "kernels") if row["gpu_ns"]})
