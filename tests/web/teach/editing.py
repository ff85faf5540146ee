"""A hand in the editor, which works in pixels of a whole photo."""

from tests.web.browsing import expect

_PLACE = """([x, y]) => {
  const picture = document.querySelector(".stage > img");
  const { left, top, width } = picture.getBoundingClientRect();
  return [left + (x * width) / picture.naturalWidth, top + (y * width) / picture.naturalWidth];
}"""


class Hand:
    def __init__(self, page):
        self._page = page
        self.wait_for_picture()

    def wait_for_picture(self):
        expect(self._page.locator(".editor")).to_have_attribute("aria-busy", "false")

    def wait_until_saved(self):
        expect(self._page.locator('[data-saving="saved"]')).to_be_visible()

    def place(self, x, y):
        return self._page.evaluate(_PLACE, [x, y])

    def click(self, x, y, **options):
        self._page.mouse.click(*self.place(x, y), **options)

    def drag(self, start, end):
        mouse = self._page.mouse
        mouse.move(*self.place(*start))
        mouse.down()
        mouse.move(*self.place(*end), steps=2)
        mouse.up()

    def touch(self, *steps):
        """Each step has a point for each finger."""
        session = self._page.context.new_cdp_session(self._page)
        steps = [[dict(zip("xy", self.place(*p), strict=True)) for p in step] for step in steps]
        for index, points in enumerate([*steps, []]):
            kind = "touchStart" if index == 0 else "touchMove" if points else "touchEnd"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self._page.evaluate("new Promise(requestAnimationFrame)")
