// <eddie-connect-button>. The server renders its dialog (views/page/dialog.templ); see docs/connect-button.md.
import { emit, find, fragment, home, listOf, say, textsIn } from "./eddie-shared.js";

/** @import {Notification, StatusMessage} from "./eddie-shared.js" */

const storageKey = "permissionAdministrator";
const handedOn = ["connection-id", "data-need-id", "accounting-point-id", "customer-identification", "meter-id"];
const tones = { info: "tone-info", success: "tone-good", warning: "tone-warn", danger: "tone-bad" };

const styles = new CSSStyleSheet();
styles.replaceSync(`
  :host { display: inline-block; font: inherit }
  #open {
    display: inline-flex; align-items: center; gap: .6em; min-height: 44px; padding: 0 1.25em; border: 2px solid; border-radius: 22px;
    font: inherit; font-weight: 600; cursor: pointer;
    color: var(--eddie-button-color, #017aa0); background: var(--eddie-button-background, #fff);
  }
  #open:focus-visible { outline: 2px solid var(--eddie-button-color, #017aa0); outline-offset: 2px }
  #open:disabled { opacity: .5; cursor: not-allowed }`);

const frame = `
  <button id="open" aria-haspopup="dialog" disabled>
    <slot name="icon"><svg width="18" height="18" viewBox="0 0 24 24" fill="currentColor" aria-hidden="true"><path d="M14 1 4 14h7l-1 9 10-13h-7z"/></svg></slot>
    <slot id="label">Connect with EDDIE</slot>
  </button>
  <dialog class="embedded plain card" aria-labelledby="title"><div class="stack p-5 sm:p-8"></div></dialog>`;

class ConnectButton extends HTMLElement {
  static observedAttributes = [...handedOn, "core-url", "permission-administrator"];

  #root = this.attachShadow({ mode: "open" });
  #life = new AbortController();
  #button;
  #dialog;
  /** The latest outcome of each permission. @type {Map<string, string>} */
  #outcomes = new Map();

  constructor() {
    super();
    this.#root.adoptedStyleSheets = [styles];
    this.#root.innerHTML = frame;
    this.#button = /** @type {HTMLButtonElement} */ (find(this.#root, "#open"));
    this.#dialog = /** @type {HTMLDialogElement} */ (find(this.#root, "dialog"));
    this.#button.onclick = () => this.openDialog();
    this.#dialog.onclose = () => this.#handle("close", emit(this, "eddie-dialog-close"));
    this.#dialog.onclick = ({ target }) => {
      const action = /** @type {Element} */ (target).closest("[data-do]")?.getAttribute("data-do");
      if (action === "close") this.closeDialog();
      if (action === "continue") this.#begin();
      if (action === "restart") this.reset();
    };
    this.#dialog.addEventListener("eddie-request-status", (event) => this.#onStatus(/** @type {CustomEvent} */ (event)));
    this.#dialog.addEventListener("eddie-notification", (event) => this.#notify(/** @type {CustomEvent} */ (event).detail));
  }

  connectedCallback() {
    this.reset();
  }

  disconnectedCallback() {
    this.#life.abort();
  }

  /** @param {string} _name @param {string | null} before @param {string | null} after */
  attributeChangedCallback(_name, before, after) {
    if (this.isConnected && before !== after) this.reset();
  }

  /** Opens the dialog, once it has loaded, unless the button is misconfigured. */
  async openDialog() {
    while (this.#button.ariaBusy) await new Promise((done) => setTimeout(done, 20));
    if (this.#button.disabled || this.#dialog.open) return;
    // The styles are in rem, which many sites shrink.
    this.#dialog.style.zoom = String(Math.max(1, 16 / parseFloat(getComputedStyle(document.documentElement).fontSize)));
    this.#dialog.showModal();
    this.#handle("open", emit(this, "eddie-dialog-open"));
  }

  closeDialog() {
    this.#dialog.close();
  }

  /** Forgets the request, and goes back to the first view. */
  async reset() {
    this.#life.abort();
    const { signal } = (this.#life = new AbortController());
    this.#root.querySelector("#region")?.replaceChildren();
    this.#outcomes.clear();
    [this.#button.disabled, this.#button.ariaBusy] = [true, "true"];
    await null; // several attributes often change together
    try {
      if (!this.getAttribute("connection-id")?.trim()) throw new Error("connection-id is missing");
      const query = new URLSearchParams(["data-need-id", "permission-administrator"].map((name) => [name, this.getAttribute(name) ?? ""]));
      find(this.#dialog, "div").innerHTML = await fragment(this.#root, this.#core, `${this.#core}/lib/dialog?${query}`, signal);
      find(this.#root, "#label").textContent = say(this.#root, "Connect with EDDIE");
      this.#dialog.lang = textsIn(this.#root).lang;
      this.#button.disabled = false;
      this.#view("need");
    } catch (error) {
      if (signal !== this.#life.signal) return;
      this.closeDialog();
      const hint = error instanceof TypeError ? `. Is ${location.origin} among the allowed sites?` : "";
      if (!signal.aborted) console.warn(`eddie-connect-button is disabled: ${/** @type {Error} */ (error).message}${hint}`);
    }
    this.#button.ariaBusy = null;
  }

  get #core() {
    return this.getAttribute("core-url")?.replace(/\/$/, "") ?? home;
  }

  /** Runs the script in a handler attribute. @param {string} name @param {Event} event */
  #handle(name, event) {
    const script = this.getAttribute(`on${name}`);
    if (script) new Function("event", script).call(this, event);
  }

  /** @param {string} name */
  #view(name) {
    for (const view of /** @type {NodeListOf<HTMLElement>} */ (this.#root.querySelectorAll("[data-view]"))) {
      view.hidden = view.dataset.view !== name;
      if (!view.hidden) view.focus({ preventScroll: true });
    }
  }

  /** Shows the choice of country and utility. What has only one answer is chosen already. */
  #begin() {
    const [country, utility] = /** @type {NodeListOf<HTMLSelectElement>} */ (this.#root.querySelectorAll("#choice select"));
    const all = [.../** @type {HTMLTemplateElement} */ (find(this.#root, "#utilities")).content.querySelectorAll("option")];
    const remember = this.hasAttribute("remember-permission-administrator");
    const remembered = remember ? all.find(({ value }) => value === localStorage.getItem(storageKey)) : undefined;
    const list = () => {
      const here = all.filter(({ dataset }) => dataset.country === country.value);
      utility.replaceChildren(utility.options[0], ...here.map((option) => option.cloneNode(true)));
      utility.value = (here.length === 1 ? here[0] : here.find((option) => option === remembered))?.value ?? "";
      utility.disabled = !here.length;
      this.#mount(utility.selectedOptions[0]);
    };
    country.onchange = list;
    utility.onchange = () => this.#mount(utility.selectedOptions[0]);
    country.value = remembered?.dataset.country ?? country.value;
    list();
    this.#view("request");
  }

  /** Shows the element of a utility's region. @param {HTMLOptionElement} option */
  async #mount(option) {
    const [place, { region, country, site }, { signal }] = [find(this.#root, "#region"), option.dataset, this.#life];
    place.replaceChildren();
    find(this.#root, "#notification").hidden = true;
    if (!region) return;
    if (this.hasAttribute("remember-permission-administrator")) localStorage.setItem(storageKey, option.value);
    const [tag, base] = [`${region}-pa-ce`, `${this.#core}/region-connectors/${region}`];
    try {
      const module = await import(`${base}/ce.js`);
      if (!customElements.get(tag)) customElements.define(tag, module.default);
    } catch {
      return this.#notify({ title: say(this.#root, "That did not work"), message: say(this.#root, "Check your internet connection and reload this page."), variant: "danger" });
    }
    if (signal.aborted || !option.isConnected || !option.selected) return;
    const element = document.createElement(tag);
    const attributes = {
      ...Object.fromEntries(handedOn.map((name) => [name, this.getAttribute(name)])),
      "core-url": this.#core,
      "base-url": base,
      "data-need-type": find(this.#root, "[data-types]").dataset.types,
      "country-code": country,
      "jump-off-url": site,
      "company-id": option.value,
      "company-name": option.text,
    };
    for (const [name, value] of Object.entries(attributes)) if (typeof value === "string") element.setAttribute(name, value);
    place.replaceChildren(element);
  }

  /** @param {Notification} notification */
  #notify({ title, message, reason, variant, duration }) {
    const box = find(this.#root, "#notification");
    box.className = `whitespace-pre-line rounded-lg px-4 py-3 ${tones[variant]}`;
    box.replaceChildren(Object.assign(document.createElement("strong"), { textContent: title }), ["", message, reason].join("\n").trimEnd());
    box.hidden = false;
    if (duration) setTimeout(() => (box.hidden = true), duration);
  }

  /** @param {CustomEvent<StatusMessage>} event */
  #onStatus(event) {
    const { permissionId, status, message } = event.detail;
    if (status === "CREATED") find(this.#root, "#choice").hidden = find(this.#root, "#notification").hidden = true;
    if (status === "INVALID") find(this.#root, "#reason").textContent = say(this.#root, message);
    if (status === "SENT_TO_PERMISSION_ADMINISTRATOR" && this.#outcomes.delete(permissionId)) this.#view("request"); // a retry got through
    if (this.#root.querySelector(`[data-view="${status}"]`)) {
      this.#outcomes.set(permissionId, status);
      const distinct = new Set(this.#outcomes.values());
      if (distinct.has("ACCEPTED")) distinct.delete("FULFILLED");
      if (this.#outcomes.size === listOf(this, "data-need-id").length) this.#view(distinct.size === 1 ? [...distinct][0] : "MIXED");
    }
    this.#handle("statuschange", event);
    this.#handle(status.toLowerCase().replaceAll("_", ""), event);
  }
}

if (!customElements.get("eddie-connect-button")) customElements.define("eddie-connect-button", ConnectButton);
