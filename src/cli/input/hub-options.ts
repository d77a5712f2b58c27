import { Command, Option } from "commander";
import type { HubClient } from "../../hub/client.ts";
import { printable } from "../format/terminal.ts";
import { toDurationMs } from "./duration-argument.ts";
import { isVouchedFor } from "./own-listeners.ts";

export const HUB_ADDRESS = "127.0.0.1:8090";
export const LOCAL_HUB = `http://${HUB_ADDRESS}`;

export const WITHOUT_HUB = 'On one cluster, "berth run" submits a job, and "berth queue" lists the jobs.';

export interface HubOptions {
  readonly hub?: string;
  readonly hubCa?: string;
}

export interface HubClientOptions extends HubOptions {
  readonly token?: string;
  readonly json?: boolean;
}

export function withHubOptions(command: Command): Command {
  return command
    .addOption(new Option("--hub <url>", `the hub's API (default: ${LOCAL_HUB})`).env("BERTH_HUB"))
    .addOption(
      new Option("--hub-ca <file>", "the authority that signed the hub's certificate").env("BERTH_HUB_CA"),
    );
}

/** At the default address, only a hub that this user runs is sent the token. */
export async function connectToHub(
  { hub, hubCa }: HubOptions,
  token: () => string | Promise<string>,
): Promise<HubClient> {
  const { HubClient } = await import("../../hub/client.ts");
  if (hub) return new HubClient(hub, token, hubCa);
  return new HubClient(LOCAL_HUB, async () => {
    if (await isVouchedFor(LOCAL_HUB)) return token();
    throw new Error(`you run no hub at ${LOCAL_HUB}; say where it is with --hub or BERTH_HUB`);
  });
}

/** A command that asks a running hub. */
export function hubClientCommand(name: string): Command {
  return withHubOptions(new Command(name))
    .option("--json", "print the API's reply, as JSON")
    .addOption(
      new Option("--token <token>", "a submit token, or the admin's secret (default: $BERTH_HUB_SECRET)").env(
        "BERTH_HUB_TOKEN",
      ),
    )
    .hook("preAction", (command) => requireHub(command.opts()));
}

/** Names such as `submit` and `jobs` are also what someone with one cluster tries first. */
async function requireHub({ hub }: HubOptions): Promise<void> {
  if (hub || (await isVouchedFor(LOCAL_HUB))) return;
  throw new Error(
    "this command belongs to the hub, which spreads jobs over several clusters, and no hub is set: " +
      `say where it is with --hub or BERTH_HUB.\n${WITHOUT_HUB}`,
  );
}

/** The hub's messages quote what others have sent it, so they are made safe to print. */
export async function askHub<T>(options: HubClientOptions, ask: (hub: HubClient) => Promise<T>): Promise<T> {
  const token = options.token || process.env.BERTH_HUB_SECRET;
  if (!token)
    throw new Error("the hub needs a token: pass --token, or set BERTH_HUB_TOKEN or BERTH_HUB_SECRET");
  return ask(await connectToHub(options, () => token)).catch(({ message }: Error) => {
    throw new Error(printable(message));
  });
}

/** Its value is in milliseconds. */
export function durationOption(flag: string, help: string, fallback: string): Option {
  return new Option(`${flag} <duration>`, help)
    .argParser(toDurationMs)
    .default(toDurationMs(fallback), fallback);
}
