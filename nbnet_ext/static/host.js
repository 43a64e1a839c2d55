// What puts the debugger or the timeline on a page, apart from the page's styles and shortcuts.
import { element, html } from "./dom.js";

// The shadow tree cannot see the page's theme, so its host is given the colour scheme to inherit.
const HOST_STYLE = `.nbnet-viewer { color-scheme: light }
:is([data-jp-theme-light="false"], .vscode-dark, [theme="dark"]) .nbnet-viewer { color-scheme: dark }
.nbnet-page .nbnet-viewer { color-scheme: light dark }`;

export class Host {
  /** `takesKey(event)` keeps a key from the notebook. `draw` is called when one of `fitted` is resized. */
  constructor(root, css, { takesKey, draw, fitted = [root] }) {
    this.element = element("div", { class: "nbnet-viewer" }, html("style", null, HOST_STYLE));
    this.shadow = this.element.attachShadow({ mode: "open" });
    this.shadow.append(element("style", null, css), root);
    // A notebook moves the focus to the cell on a click in its output, and would get the keys.
    root.addEventListener("click", () => this.shadow.activeElement || root.focus({ preventScroll: true }));
    // JupyterLab looks at this before the key reaches us.
    this.listening = new AbortController();
    addEventListener("keydown", (event) => this.element.toggleAttribute("data-lm-suppress-shortcuts", takesKey(event)), { capture: true, signal: this.listening.signal });
    this.resizing = new ResizeObserver(() => requestAnimationFrame(draw));
    for (const each of fitted) this.resizing.observe(each);
  }

  dispose() {
    this.resizing.disconnect();
    this.listening.abort();
  }
}
