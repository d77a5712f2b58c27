import { freePort } from "../../src/sandbox/free-port.ts";

const PORT = /(?<=(?:127\.0\.0\.1|localhost):)\d+/g;

/** What a page shows in place of this run's ports and ids. */
export class Aliases {
  readonly #ports = new Map<string, string>();
  readonly #ids = new Map<string, string>();

  /** No page may use a fixed port, where something else on the machine could be listening. */
  async movePortsIn(text: string): Promise<void> {
    for (const [port] of text.matchAll(PORT))
      if (!this.#ports.has(port)) this.#ports.set(port, `${await freePort()}`);
  }

  learnIds(shown: readonly string[], real: readonly string[]): void {
    for (const [i, id] of shown.entries()) if (real[i]) this.#ids.set(id, real[i]);
  }

  toReal(text: string): string {
    let real = text.replace(PORT, (port) => this.#ports.get(port) ?? port);
    for (const [shown, id] of this.#ids) real = real.replace(new RegExp(`\\b${shown}\\b`, "g"), id);
    return real;
  }

  withShownPorts(text: string): string {
    return text.replace(PORT, (port) => [...this.#ports].find(([, real]) => real === port)?.[0] ?? port);
  }

  withShownIds(text: string): string {
    return [...this.#ids].reduce((shown, [id, real]) => shown.replaceAll(real, id), text);
  }
}
