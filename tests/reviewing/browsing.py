"""Uses the review page in Chromium."""

from pathlib import Path

from commands import read_rows
from review_inputs import build


def show(page, *files, output="review.html", **options):
    build(*files, output=output, **options)
    page.goto("about:blank")
    page.goto(Path(output).resolve().as_uri())


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def listed(page, attribute="data-rank"):
    return page.eval_on_selector_all(
        "#list .row", "(rows, name) => rows.map(r => r.getAttribute(name))", attribute
    )


def save(page, key):
    """Gives the name of the file that the key saves."""
    with page.expect_download() as download:
        press(page, key)
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def export_rows(page):
    return [tuple(row.values()) for row in read_rows(save(page, "e"))]


def export(page):
    """For where each candidate has one label."""
    rows = export_rows(page)
    labels = {path: label for path, label, _, _ in rows}
    assert len(labels) == len(rows)
    return labels


def type_in(page, field, text):
    page.fill(field, text)
    press(page, "Enter")


def import_file(page, name):
    """Gives the page's report."""
    page.evaluate("document.getElementById('status').textContent = ''")
    page.set_input_files("#import-file", name)
    return page.wait_for_selector("#status:not(:empty)").inner_text()


def forget(page):
    """As in another browser."""
    page.evaluate("localStorage.clear()")
