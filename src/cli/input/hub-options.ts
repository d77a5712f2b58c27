import { Command, InvalidArgumentError, Option } from "commander";
import { parseDuration, SECOND } from "../../core/base/duration.ts";
import type { HubClient } from "../../hub/client.ts";
import { printable } from "../format/terminal.ts";

export const HUB_ADDRESS = "127.0.0.1:8090";

export interface HubClientOptions {
  readonly hub: string;
  readonly token?: string;
  readonly json?: boolean;
}

export function hubOption(): Option {
  return new Option("--hub <url>", "the hub's API").env("BERTH_HUB").default(`http://${HUB_ADDRESS}`);
}

/** A command that asks a running hub. */
export function hubClientCommand(name: string): Command {
  return new Command(name)
    .option("--json", "print the API's reply")
    .addOption(hubOption())
    .addOption(
      new Option("--token <token>", "a submit token; default: $BERTH_HUB_SECRET").env("BERTH_HUB_TOKEN"),
    );
}

/** The hub's messages quote what others have sent it, so they are made safe to print. */
export async function askHub<T>(options: HubClientOptions, ask: (hub: HubClient) => Promise<T>): Promise<T> {
  const { HubClient } = await import("../../hub/client.ts");
  const token = options.token || process.env.BERTH_HUB_SECRET;
  if (!token)
    throw new Error("the hub needs a token: pass --token, or set BERTH_HUB_TOKEN or BERTH_HUB_SECRET");
  return ask(new HubClient(options.hub, () => token)).catch(({ message }: Error) => {
    throw new Error(printable(message));
  });
}

/** Its value is in milliseconds. */
export function durationOption(flag: string, help: string, fallback: string): Option {
  const parse = (text: string): number => {
    const ms = parseDuration(text) ?? 0;
    if (ms < SECOND) throw new InvalidArgumentError("Write it as 90s, 15m or 1h30m, and at least 1s.");
    return ms;
  };
  return new Option(`${flag} <duration>`, help).argParser(parse).default(parse(fallback), fallback);
}
