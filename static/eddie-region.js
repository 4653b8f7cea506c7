// The element of every region: it shows the region's server-rendered form, makes the request, and reports its statuses.
import { emit, find, fragment, home, listOf, request, say } from "./eddie-shared.js";

/** @import {StatusMessage} from "./eddie-shared.js" */

const endings = ["TERMINATED", "REVOKED", "FULFILLED", "INVALID", "MALFORMED", "REJECTED", "TIMED_OUT", "UNFULFILLABLE"];

/** The attribute that fills in each field. */
const prefills = {
  meteringPointId: "accounting-point-id",
  meteringPoint: "accounting-point-id",
  customerIdentification: "customer-identification",
  nif: "customer-identification",
  meterId: "meter-id",
};

/**
 * Yields a stream's messages, and resumes it whenever it breaks. EventSource cannot send a token.
 * @param {string} url @param {string} token @param {AbortSignal} signal
 * @returns {AsyncGenerator<StatusMessage>}
 */
async function* follow(url, token, signal) {
  /** @type {Record<string, string>} */
  const headers = { Authorization: `Bearer ${token}` };
  for (let pause = 1000; !signal.aborted; pause = Math.min(pause * 2, 30_000)) {
    try {
      const { body } = await request(url, { headers, signal });
      const reader = /** @type {NonNullable<typeof body>} */ (body).pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", chunk; !(chunk = await reader.read()).done; pause = 1000) {
        const events = (rest + chunk.value).split("\n\n");
        rest = events.pop() ?? "";
        for (const lines of events.map((event) => event.split("\n"))) {
          const [id, data] = ["id:", "data:"].map((name) => lines.find((line) => line.startsWith(name))?.slice(name.length).trim());
          if (id) headers["Last-Event-ID"] = id;
          if (data) yield JSON.parse(data);
        }
      }
    } catch (error) {
      if (/** @type {Error} */ (error).cause === 401) throw error;
    }
    await new Promise((done) => setTimeout(done, pause));
  }
}

export class RegionElement extends HTMLElement {
  #root = this.attachShadow({ mode: "open" });
  #content = this.#root.appendChild(Object.assign(document.createElement("div"), { className: "embedded plain" }));
  #life = new AbortController();

  get #core() {
    return this.getAttribute("core-url") ?? home;
  }

  connectedCallback() {
    const { signal } = (this.#life = new AbortController());
    this.#show(signal).catch((error) => this.#fail(error, signal));
  }

  disconnectedCallback() {
    this.#life.abort();
  }

  /** @param {AbortSignal} signal */
  async #show(signal) {
    this.#content.innerHTML = await fragment(this.#root, this.#core, `${this.getAttribute("base-url")}/form`, signal);
    const form = /** @type {HTMLFormElement} */ (find(this.#root, "form"));
    for (const [name, attribute] of Object.entries(prefills)) {
      form.querySelector(`[name=${name}]`)?.setAttribute("value", this.getAttribute(attribute) ?? "");
    }
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (form.ariaBusy) return;
      form.ariaBusy = "true";
      await this.#submit(form, signal).catch((error) => this.#fail(error, signal));
      form.ariaBusy = null;
    };
  }

  /** @param {HTMLFormElement} form @param {AbortSignal} signal */
  async #submit(form, signal) {
    const dataNeedIds = listOf(this, "data-need-id");
    const [connectionId, companyId] = ["connection-id", "company-id"].map((name) => this.getAttribute(name));
    const reply = await request(`${this.getAttribute("base-url")}/permission-request`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...Object.fromEntries(new FormData(form)), connectionId, companyId, dataNeedIds }),
      signal,
    });
    /** @type {{permissionIds: string[], bearerToken: string, redirectUri: string}} */
    const { permissionIds, bearerToken, redirectUri } = await reply.json();
    const [sending, ready, link] = ["#sending", "#ready", "#ready a"].map((selector) => find(this.#root, selector));
    const offerLink = () => {
      [sending.hidden, ready.hidden] = [true, false];
      link.focus();
    };
    link.setAttribute("href", redirectUri);
    [form.hidden, sending.hidden] = [true, false];
    if (!("sends" in form.dataset)) offerLink();

    const [unsent, open] = [new Set(permissionIds), new Set(permissionIds)];
    for await (const message of follow(this.#core + reply.headers.get("Location"), bearerToken, signal)) {
      const { permissionId, status } = message;
      emit(this, "eddie-request-status", message);
      emit(this, `eddie-request-${status.toLowerCase().replaceAll("_", "-")}`);
      if (status === "SENT_TO_PERMISSION_ADMINISTRATOR" && unsent.delete(permissionId) && !unsent.size) offerLink();
      if (endings.includes(status) && open.delete(permissionId) && !open.size) this.#life.abort();
      if (signal.aborted) return;
    }
  }

  /** Reports an error, with fields called by their labels. @param {Error} error @param {AbortSignal} signal */
  #fail(error, signal) {
    if (signal.aborted) return;
    const lines = (error.cause ? error.message : "Check your internet connection and try again.").split("\n").map((line) => say(this.#root, line));
    for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (this.#root.querySelectorAll("input[name], select[name]"))) {
      const prefix = `${input.name}: `;
      input.ariaInvalid = "false";
      for (const [i, line] of lines.entries()) {
        if (!line.startsWith(prefix)) continue;
        lines[i] = `${input.labels?.[0].textContent}: ${say(this.#root, line.slice(prefix.length))}`;
        input.ariaInvalid = "true";
        input.focus();
      }
    }
    emit(this, "eddie-notification", { title: say(this.#root, "That did not work"), message: lines.join("\n"), variant: "danger" });
  }
}
