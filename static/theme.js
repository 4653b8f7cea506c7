// Runs before the first paint, so a chosen theme never flashes. Without a choice the system decides.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const announce = () => document.dispatchEvent(new Event("themechange"));

  root.classList.add("js");
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  system.addEventListener("change", announce);

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("[data-theme-toggle]"))) return;
    const systemTheme = system.matches ? "dark" : "light";
    const next = (root.dataset.theme || systemTheme) === "dark" ? "light" : "dark";
    // Toggling back to the system's theme means following the system again.
    root.dataset.theme = next === systemTheme ? "" : next;
    localStorage.setItem("theme", root.dataset.theme);
    announce();
  });
}
