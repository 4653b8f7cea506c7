// Runs in every document before the page's own scripts, and answers the Go side's questions.
{
  let leaving = false;

  // These listeners are on the window, so they run after any that would cancel the event.
  addEventListener("submit", (event) => (leaving ||= !event.defaultPrevented));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href]:not([download], [target], [href^='#'])");
    if (link && !event.defaultPrevented) leaving = true;
  });

  /** Every match, also in shadow roots. @param {string} selector @param {ParentNode} root @returns {HTMLElement[]} */
  const all = (selector, root = document) => [
    .../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector)),
    ...[...root.querySelectorAll("*")].flatMap(({ shadowRoot }) => (shadowRoot ? all(selector, shadowRoot) : [])),
  ];

  /** @param {string} selector */
  const visible = (selector) => all(selector).filter((e) => e.checkVisibility());

  /** The element with this name, preferring a whole match to a first line. @param {string} selector @param {string} name */
  const named = (selector, name) => {
    const candidates = visible(selector);
    const nameOf = (/** @type {HTMLElement} */ e) => (e.ariaLabel ?? (e.innerText.trim() || e.textContent)).trim();
    return candidates.find((e) => nameOf(e) === name) ?? candidates.find((e) => nameOf(e).split("\n")[0].trim() === name);
  };

  const probe = {
    settled: () =>
      !leaving &&
      document.readyState === "complete" &&
      !document.querySelector("[hx-get]:not([data-htmx-powered]), .htmx-request, [aria-busy=true]"),
    shows: (/** @type {string} */ text) => visible("body, dialog, .embedded").some((e) => e.innerText.includes(text)),
    all,
    clickable: (/** @type {string} */ name) => named("a[href], button, summary", name) ?? null,
    control: (/** @type {string} */ name) => /** @type {HTMLLabelElement | undefined} */ (named("label", name))?.control ?? null,
  };
  Object.assign(window, { probe });
}
