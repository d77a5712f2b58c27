import { afterAll, beforeAll, beforeEach } from "vitest";
import { MissingComponent } from "../../src/sandbox/binaries.ts";

/** Long enough to download the control plane on first use. */
const START_TIMEOUT_MS = 15 * 60_000;

interface Component {
  readonly crashed: Promise<Error>;
  stop(): Promise<void>;
}

/**
 * Runs one component for the tests of this file or `describe` block, and returns the way to reach it from
 * them. If it is not installed they fail in CI, and elsewhere are skipped with the reason.
 */
export function useComponent<T extends Component>(
  start: () => Promise<T>,
  setUp?: (it: T) => unknown,
): () => T {
  let component: T | undefined;
  let missing: MissingComponent | undefined;
  let crash: Error | undefined;

  beforeAll(async () => {
    try {
      component = await start();
    } catch (error) {
      if (!(error instanceof MissingComponent) || process.env.CI === "true") throw error;
      missing = error;
      // Past vitest's capture of the console, as some reporters show nothing of a skipped test.
      process.stderr.write(`Skipping tests. ${error.message}\n`);
      return;
    }
    void component.crashed.then((error) => {
      crash = error;
    });
    await setUp?.(component);
  }, START_TIMEOUT_MS);

  beforeEach(({ skip }) => {
    if (missing) skip(missing.message);
    if (crash) throw crash;
  });

  afterAll(async () => {
    await component?.stop();
    if (crash) throw crash;
  });

  return () => {
    if (component) return component;
    throw missing ?? new Error("This component is there only for tests, and for its own set-up.");
  };
}
