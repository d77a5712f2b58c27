import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { useComponent } from "../support/component.ts";
import { launchChromium } from "./chromium.ts";

const PATIENCE_MS = 30_000;

/**
 * Runs one Chromium for the tests of this file, and returns the way to open a page in a fresh profile. The test
 * fails if that page throws, breaks its content security policy, or asks another origin for anything.
 */
export function useChromium(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  const component = useComponent(async () => {
    const browser = await launchChromium();
    return { browser, crashed: new Promise<Error>(() => {}), stop: () => browser.close() };
  });

  return async (url, options) => {
    const page = await component().browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(`${error.stack}`));
    page.on("console", (message) => {
      // A refusal by the API is logged too, and some tests are about those.
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`asked for ${request.url()}`);
    });
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Its text, for a matcher that waits until it will do. */
export function textOf(locator: Locator) {
  return expect.poll(async () => (await locator.innerText()).replace(/\s+/g, " "), { timeout: PATIENCE_MS });
}

export function card(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}
