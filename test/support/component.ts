import { afterAll, beforeAll, beforeEach } from "vitest";

/** Long enough to download the control plane on first use. */
const START_TIMEOUT_MS = 15 * 60_000;

interface Component {
  readonly crashed: Promise<Error>;
  stop(): Promise<void>;
}

/** Runs one component for the tests of this file or `describe` block, and returns the way to reach it. */
export function useComponent<T extends Component>(
  start: () => Promise<T>,
  setUp?: (it: T) => unknown,
): () => T {
  let component: T | undefined;
  let crash: Error | undefined;

  beforeAll(async () => {
    component = await start();
    void component.crashed.then((error) => {
      crash = error;
    });
    await setUp?.(component);
  }, START_TIMEOUT_MS);

  beforeEach(() => {
    if (crash) throw crash;
  });

  afterAll(async () => {
    await component?.stop();
    if (crash) throw crash;
  });

  return () => {
    if (component) return component;
    throw new Error("This component is there only for tests, and for its own set-up.");
  };
}
