"""Opens the console, and checks what must hold on each of its pages."""

from contextlib import contextmanager

WIDE = {"viewport": {"width": 1440, "height": 900}, "color_scheme": "light"}
NARROW = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}

# WCAG's ratio for each text against the colours behind it. A canvas turns any CSS colour into RGB.
FAINT_TEXTS = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  function luminance(colours) {
    for (const colour of ["white", ...colours]) [pen.fillStyle = colour, pen.fillRect(0, 0, 1, 1)];
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map((part) => linear(part / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  const behind = (one) => (one ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor] : []);
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("body :not(:disabled, title)")].filter((one) => {
    if (!hasText(one) || !one.checkVisibility()) return false;
    const pair = [luminance(behind(one)), luminance([...behind(one), getComputedStyle(one).color])];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
  }).map((one) => one.outerHTML);
}"""


def check(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it scrolls sideways"
    assert (
        page.evaluate("window.ran") is None
        and page.locator("main script, main img:not(.picture)").count() == 0
    )
    assert page.evaluate(FAINT_TEXTS) == []
    text = page.locator("main").inner_text()
    assert not [word for word in ("NaN", "undefined", "[object") if word in text], text


@contextmanager
def console(browser, screen=WIDE):
    """A page that fails the test on a script's error, a breach of its own policy or an outside request."""
    with browser.new_page(**screen) as page:
        problems = []

        def on_message(message):
            # The browser logs every refusal by the service, and some tests ask for one.
            if message.type in ("error", "warning") and "Failed to load resource" not in message.text:
                problems.append(message.text)

        page.set_default_timeout(60_000)
        page.on("console", on_message)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or problems.append(asked.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        check(page)
        assert problems == []


def go(page, name):
    check(page)
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    page.locator(f".page.{name.lower()}").wait_for()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def keys(page, selector):
    return page.locator(f"{selector} > li").evaluate_all("rows => rows.map(row => row.dataset.key)")
