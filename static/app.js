// What every page does beyond plain HTML. Listeners sit on the document, so they also serve what htmx swaps in.

/** @typedef {{elt: Element, xhr: XMLHttpRequest, successful?: boolean, pathInfo: {requestPath: string}}} HtmxDetail */

/**
 * @param {string} name
 * @param {(detail: HtmxDetail, event: Event) => void} listener
 */
function onHtmx(name, listener) {
  document.addEventListener(`htmx:${name}`, (event) => listener(/** @type {CustomEvent} */ (event).detail, event));
}

document.cookie = `tz=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

document.addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? (event.target instanceof HTMLFormElement && event.target.dataset.confirm);
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

document.addEventListener("click", async ({ target }) => {
  const field = target instanceof Element && target.closest("[data-copy]")?.closest(".copy-field");
  if (!field) return;
  const value = /** @type {Element} */ (field.querySelector("code"));
  const status = /** @type {Element} */ (field.querySelector("[role=status]"));
  getSelection()?.selectAllChildren(value);
  try {
    await navigator.clipboard.writeText(value.textContent);
    status.textContent = "Copied.";
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    status.textContent = "Selected. Copy it with your keyboard or menu.";
  }
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches("[data-tick-all]"))) return;
  for (const box of target.form?.querySelectorAll("input") ?? []) if (box.type === "checkbox") box.checked = target.checked;
});

// A refresh must not take the focus, a selection or a table's scroll position away, and is wasted on a hidden tab.
onHtmx("beforeRequest", ({ elt }, event) => {
  if (!elt.matches("[data-live]")) return;
  const selection = getSelection();
  const selecting = selection?.type === "Range" && elt.contains(selection.anchorNode);
  const scrolled = [...elt.querySelectorAll("[role=region]")].some((region) => region.scrollLeft > 0);
  if (document.hidden || selecting || scrolled || elt.querySelector(":focus-visible")) event.preventDefault();
});

// A redirect, such as to the sign-in page, leads to a whole other page.
onHtmx("beforeSwap", ({ xhr, pathInfo }, event) => {
  if (new URL(xhr.responseURL).pathname === new URL(pathInfo.requestPath, location.href).pathname) return;
  event.preventDefault();
  location.assign(xhr.responseURL);
});

/** @param {boolean} failed */
const showFailure = (failed) => document.getElementById("request-failed")?.toggleAttribute("hidden", !failed);
for (const name of ["responseError", "sendError", "timeout"]) onHtmx(name, () => showFailure(true));
onHtmx("afterSwap", () => showFailure(false));
