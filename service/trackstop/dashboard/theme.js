// Light or dark. This is not a module, because it must run before the first paint.

{
  const STORED = "trackstop.theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  let choice = "auto";
  try {
    choice = localStorage.getItem(STORED) ?? choice;
  } catch {
    // The browser blocks storage, so a choice lasts until the page is closed.
  }

  const apply = (event) => {
    const onScreen = event?.type !== "beforeprint";
    const dark = onScreen && (choice === "auto" ? system.matches : choice === "dark");
    // Swagger UI looks for the same class.
    document.documentElement.classList.toggle("dark-mode", dark);
    dispatchEvent(new Event("themechange"));
  };
  apply();
  system.addEventListener("change", apply);
  for (const event of ["beforeprint", "afterprint"]) addEventListener(event, apply);

  addEventListener("DOMContentLoaded", () => {
    const select = document.getElementById("theme");
    if (!select) return;
    select.value = choice;
    select.onchange = () => {
      choice = select.value;
      apply();
      try {
        localStorage.setItem(STORED, choice);
      } catch {
        // As above.
      }
    };
  });
}
