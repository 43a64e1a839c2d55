"""The debugger on a page, as a user works it."""

from playwright.sync_api import expect

TRAINING = """
    net, x = ready(Net(), True), randn(8, 3, 16, 16)
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    def train_step():
        forward_backward(net, x)
        trainer.step(8)
    train_step()
"""


def wait_until_fitted(locator):
    """A new size is observed in the next frame, and drawn for in the one after that."""
    locator.page.evaluate(
        "async () => { for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame) }"
    )


class Viewer:
    def __init__(self, inside, mode=None):
        self.root = inside.locator(".debugger")
        self.page, self.locator = self.root.page, self.root.locator
        self.title, self.position = self.locator(".inspector h3"), self.locator(".position")
        self.locator(".row").first.wait_for()
        if mode:
            expect(self.locator(".mode")).to_have_text(mode)
        wait_until_fitted(self.root)

    def row(self, title):
        return self.locator(f'.row[data-title="{title}"]')

    def click(self, button):
        self.root.get_by_role("button", name=button, exact=True).click()

    def press(self, *keys):
        self.root.focus()
        for key in keys:
            self.page.keyboard.press(key)

    def find(self, query):
        self.press("/")
        self.page.keyboard.type(query)
        self.page.keyboard.press("Enter")

    def figure(self, name):
        """One of the statistics in the inspector."""
        figures = self.locator(".figures > div")
        return float(figures.filter(has_text=name).locator(".mono").inner_text())

    def export(self, what):
        self.click("Export")
        with self.page.expect_download() as download:
            self.click(what)
        return download.value.path().read_text()


# The least contrast of any text in an element against what is behind it, with that text.
LEAST_CONTRAST = """(root) => {
    const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (...layers) => {
        for (const colour of layers) { context.fillStyle = colour; context.fillRect(0, 0, 1, 1); }
        const linear = (c) => (c <= 10 ? c / 3295 : ((c / 255 + 0.055) / 1.055) ** 2.4);
        const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map(linear);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    let least = [21, ""];
    for (const each of root.querySelectorAll(":not(style, title)")) {
        const hasText = [...each.childNodes].some((node) => node.data?.trim());
        if (!hasText || !each.checkVisibility() || each.matches(".announcer")) continue;
        const behind = [], isSvg = each instanceof SVGElement, style = getComputedStyle(each);
        const owner = each.closest(".request, .bar, .row, .chip, .problem");
        const shape = isSvg && owner?.querySelector(":scope > :is(rect:not(.glow), circle)");
        if (shape) behind.push(getComputedStyle(shape).fill.replace("none", "transparent"));
        for (let at = each; at; at = at.parentElement) {
            behind.unshift(getComputedStyle(at).backgroundColor);
        }
        const [a, b] = [luminance(...behind), luminance(isSvg ? style.fill : style.color)];
        const contrast = Math.max(a / b, b / a);
        if (contrast < least[0]) least = [contrast, each.textContent];
    }
    return least;
}"""


def check_colours(element, theme):
    """It has the notebook's own background, and all its text is readable."""
    background = element.page.evaluate(
        "getComputedStyle(document.querySelector('.jp-Notebook')).backgroundColor"
    )
    assert (background == "rgb(255, 255, 255)") == (theme == "Light")
    expect(element).to_have_css("background-color", background)
    contrast, text = element.evaluate(LEAST_CONTRAST)
    assert contrast >= 4.5, text
