// What the connect button and the regions' elements have in common.

/**
 * @typedef {{permissionId: string, status: string, message: string}} StatusMessage
 * @typedef {{title: string, message: string, reason?: string, variant: "info" | "success" | "warning" | "danger", duration?: number}} Notification
 */

/** Where this script came from, up to /lib/. */
export const home = new URL("..", import.meta.url).href.replace(/\/$/, "");

/** Sends an event that bubbles out of shadow roots. @param {Element} from @param {string} name @param {StatusMessage | Notification} [detail] */
export function emit(from, name, detail) {
  const event = new CustomEvent(name, { detail, bubbles: true, composed: true });
  from.dispatchEvent(event);
  return event;
}

/** The items of an attribute that is a comma-separated list. @param {Element} element @param {string} name */
export const listOf = (element, name) => element.getAttribute(name)?.match(/[^,\s]+/g) ?? [];

/** An element that is known to be there. @param {ParentNode} root @param {string} selector */
export const find = (root, selector) => /** @type {HTMLElement} */ (root.querySelector(selector));

/** The element by which a server-rendered fragment hands on its language and translations. @param {ParentNode} root */
export const textsIn = (root) => find(root, "[data-texts]");

/** Translates a text; English stands in where there is no translation. @param {ParentNode} root @param {string} text @returns {string} */
export function say(root, text) {
  const texts = new Map(Object.entries(JSON.parse(textsIn(root)?.dataset.texts ?? "{}") ?? {}));
  return texts.get(text) ?? texts.get(text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".")) ?? text;
}

/** Fetches, and throws an error with a line for each of the reply's messages unless it succeeded. @param {string} url @param {RequestInit} init */
export async function request(url, init) {
  const reply = await fetch(url, { credentials: "omit", ...init });
  if (reply.ok) return reply;
  /** @type {{errors?: {message: string}[]}} */
  const { errors } = await reply.json().catch(() => ({}));
  throw new Error(errors?.map(({ message }) => message).join("\n") ?? `HTTP ${reply.status}`, { cause: reply.status });
}

/** Returns server-rendered HTML, once Busbar's styles are in the shadow root. @param {ShadowRoot} root @param {string} core @param {string} url @param {AbortSignal} signal */
export async function fragment(root, core, url, signal) {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: `${core}/static/app.css` });
  const styled = root.querySelector("link") ?? new Promise((done) => (link.onload = link.onerror = done) && root.prepend(link));
  const html = await (await request(url, { signal })).text();
  await styled;
  signal.throwIfAborted();
  return html;
}
