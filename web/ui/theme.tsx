import { Cell, useCell } from "../data/cell.ts";

const KEY = "berth.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Cell<"light" | "dark">("light");

function apply(): void {
  const chosen = localStorage.getItem(KEY);
  const dark = chosen ? chosen === "dark" : system.matches;
  document.documentElement.style.colorScheme = dark ? "dark" : "light";
  theme.set(dark ? "dark" : "light");
}
apply();
system.addEventListener("change", apply);

export function ThemeButton() {
  const other = useCell(theme) === "dark" ? "light" : "dark";
  const toggle = (): void => {
    // To choose what the system has is to follow it again.
    if ((other === "dark") === system.matches) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    apply();
  };
  return (
    <button type="button" class="plain" aria-label={`Use the ${other} theme`} onClick={toggle}>
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}
