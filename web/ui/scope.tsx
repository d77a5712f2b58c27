import { Cell, useCell } from "../data/cell.ts";

const NAMESPACE_PATTERN = String.raw`[a-z0-9]([\-a-z0-9]{0,61}[a-z0-9])?`;

/** The namespace that is shown, or "" for all. It is in the address, so that a link keeps it. */
export const scope = new Cell(new URLSearchParams(location.search).get("namespace") ?? "");

scope.subscribe((namespace) => {
  const url = new URL(location.href);
  url.search = namespace && `${new URLSearchParams({ namespace })}`;
  history.replaceState(null, "", url);
});
// Going back must not bring an earlier namespace to the address alone.
addEventListener("popstate", () => scope.set(new URLSearchParams(location.search).get("namespace") ?? ""));

/** For a viewer who is refused the whole cluster. */
export function scopeAdvice(namespace: string): string | undefined {
  return namespace ? undefined : "If you have access to one namespace, enter it at the top of the page.";
}

/** It is typed, not picked: a viewer may have no right to list namespaces. */
export function ScopeInput() {
  const namespace = useCell(scope);
  return (
    <input
      class="scope"
      aria-label="Namespace"
      placeholder="All namespaces"
      pattern={NAMESPACE_PATTERN}
      spellcheck={false}
      ref={(input) => {
        if (input && input !== document.activeElement) input.value = namespace;
      }}
      onChange={({ currentTarget }) => currentTarget.reportValidity() && scope.set(currentTarget.value)}
    />
  );
}
