import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { useCell } from "../data/cell.ts";
import { href, route } from "../data/route.ts";
import { session, signOut } from "../data/session.ts";
import { Empty } from "./states.tsx";
import { ThemeButton } from "./theme.tsx";

interface ShellProps {
  readonly product: string;
  /** Labels, by the first part of the path. */
  readonly pages?: Readonly<Record<string, string>>;
  readonly tools?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Shell({ product, pages = {}, tools, children }: ShellProps) {
  const path = useCell(route);
  const current = useCell(session);
  const main = useRef<HTMLElement>(null);
  const [page = "", ...rest] = path;
  const title = [rest.at(-1) ?? (page && pages[page]), product].filter(Boolean).join(" · ");

  useEffect(() => {
    document.title = title;
  }, [title]);
  // As after a real page load, the keyboard goes on from the top of the new page.
  useEffect(
    () =>
      route.subscribe(() => {
        main.current?.focus({ preventScroll: true });
        scrollTo(0, 0);
      }),
    [],
  );

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="bar">
        <a class="brand" href={href()}>
          <img src="icon.svg" alt="" width="24" height="24" />
          {product}
        </a>
        <nav aria-label="Pages">
          {Object.entries(pages).map(([name, label]) => (
            <a key={name} href={href(name)} aria-current={name === page ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <div class="tools">
          {tools}
          <ThemeButton />
          {current.state === "open" && current.token && (
            <button type="button" class="plain" onClick={() => signOut()}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Boundary key={path.join("/")}>{children}</Boundary>
      </main>
    </>
  );
}

/** A tab that was left open can meet the replies of a newer server. */
function Boundary({ children }: { readonly children: ComponentChildren }) {
  const [error] = useErrorBoundary(reportError);
  return error ? <Empty title="This page cannot be shown">Load it again. {String(error)}</Empty> : children;
}

export function NoSuchPage() {
  return (
    <Empty title="There is no such page">
      <a href={href()}>Go to the first page</a>
    </Empty>
  );
}
