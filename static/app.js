// What every page does beyond plain HTML. Listeners sit on the document, so they also serve what htmx swaps in.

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

// A filter waits until its fields are valid. With hx-validate, htmx would move the focus to them as the user types.
document.addEventListener("htmx:config:request", (event) => {
  const source = event.detail.ctx.sourceElement;
  if (source instanceof HTMLFormElement && !source.checkValidity()) event.preventDefault();
});

// A refresh must not take the focus, a selection or a table's scroll position away, and is wasted on a hidden tab.
document.addEventListener("htmx:before:request", (event) => {
  const live = event.detail.ctx.sourceElement;
  if (!live.matches("[data-live]")) return;
  const selection = getSelection();
  const selecting = selection?.type === "Range" && live.contains(selection.anchorNode);
  const scrolled = [...live.querySelectorAll("[role=region]")].some((region) => region.scrollLeft > 0);
  if (document.hidden || selecting || scrolled || live.querySelector(":focus-visible")) event.preventDefault();
});

/** @param {boolean} failed */
const showFailure = (failed) => document.getElementById("request-failed")?.toggleAttribute("hidden", !failed);

// Left alone, htmx swaps in any reply, and updates the address even for those that its noSwap setting names.
document.addEventListener("htmx:after:request", (event) => {
  const { ctx } = event.detail;
  const reply = ctx.response?.raw;
  if (!reply || reply.headers.has("HX-Redirect")) return;
  if (new URL(reply.url).pathname !== new URL(ctx.request.action, location.href).pathname) {
    // A redirect, such as to the sign-in page, leads to a whole other page.
    event.preventDefault();
    location.assign(reply.url);
  } else if (reply.status === 204) {
    event.preventDefault();
  } else if (!reply.ok && reply.status !== 422) {
    event.preventDefault();
    showFailure(true);
  } else if (ctx.sourceElement.isConnected && !ctx.target.isConnected) {
    // A refresh has replaced the list while its filter was waiting.
    ctx.target = document.getElementById(ctx.target.id) ?? ctx.target;
  }
});

document.addEventListener("htmx:error", () => showFailure(true));
document.addEventListener("htmx:after:swap", () => showFailure(false));
// Leaving the page aborts a refresh, and the browser may bring the page back as it was.
addEventListener("pageshow", () => showFailure(false));
