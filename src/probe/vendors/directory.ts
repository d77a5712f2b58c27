import { ensure } from "../../core/base/collections.ts";
import { VARIABLES } from "../layout.ts";
import type { TaskRef, Variables } from "../settings.ts";
import { type Context, Fault, type Vendor } from "./vendor.ts";

/** Each is loaded only when a task needs it, and the AWS SDK with it. */
const VENDORS = {
  braket: async (context: Context) => new (await import("./braket.ts")).Braket(context),
  ibm: async (context: Context) => new (await import("./ibm.ts")).Ibm(context),
  iqm: async (context: Context) => (await import("./iqm.ts")).iqm(context),
  quantinuum: async (context: Context) => (await import("./quantinuum.ts")).quantinuum(context),
  ionq: async (context: Context) => (await import("./ionq.ts")).ionq(context),
  azure: async (context: Context) => (await import("./azure.ts")).azure(context),
  command: async (context: Context) => (await import("./command.ts")).command(context),
};
type Name = keyof typeof VENDORS;

/** No beginning of such an id is one itself. */
const BRAKET_ID = /^arn:aws[a-z-]*:braket:[a-z0-9-]+:\d+:quantum-task\/[0-9a-f-]{36}$/;
const IBM_ID = /^[a-z0-9]{20}$/;

const ALIASES = new Map<string, Name>([
  ["amazon", "braket"],
  ["aws", "braket"],
  ["braket", "braket"],
  ["ibm", "ibm"],
  ["iqm", "iqm"],
  ["quantinuum", "quantinuum"],
  ["nexus", "quantinuum"],
  ["ionq", "ionq"],
  ["azure", "azure"],
  ["microsoft", "azure"],
  ["command", "command"],
]);

/** The vendors whose tasks can be found by tag. */
const SIGNS_OF_USE = [
  [
    "braket",
    /^AWS_(ACCESS_KEY_ID|PROFILE|SHARED_CREDENTIALS_FILE|WEB_IDENTITY_TOKEN_FILE|CONTAINER_CRED.*)$/,
  ],
  ["ibm", /^(QISKIT_IBM|IBM_CLOUD)_TOKEN$|_QRMI_IBM_Q[CR]S_IAM_APIKEY$/],
] as const;

/** Knows which vendor to ask about a task. */
export class Directory {
  readonly #context: Context;
  readonly #named: Name | undefined;
  readonly #loaded = new Map<Name, Promise<Vendor>>();

  constructor(context: Context) {
    this.#context = context;
    this.#named = namedVendor(context.variables);
  }

  /** Whether its form alone shows that an id is complete. */
  isWhole(id: string): boolean {
    return this.#named !== "command" && (BRAKET_ID.test(id) || IBM_ID.test(id));
  }

  async vendorOf({ id, submission }: TaskRef): Promise<Vendor> {
    if (this.#named === "command") return this.#load("command");
    const name = submission ? ALIASES.get(submission.split(".")[0]!) : this.#guess(id);
    if (name) return this.#load(name);
    throw new Fault(
      "unknown-task",
      `a task's vendor is not known; set ${VARIABLES.vendor} or ${VARIABLES.command}`,
    );
  }

  /** Where tagged tasks may be: with the pool's vendor, or else with any that the pod has credentials for. */
  candidates(): Promise<Vendor>[] {
    // Another vendor's device may be reached through Braket.
    if (this.#named === "braket" || this.#named === "ibm" || this.#named === "command")
      return [this.#load(this.#named)];
    const names = Object.keys(this.#context.variables);
    return SIGNS_OF_USE.flatMap(([name, sign]) =>
      names.some((it) => sign.test(it)) ? this.#load(name) : [],
    );
  }

  /** The other vendors' ids are all UUIDs, so only the pool can tell them apart. */
  #guess(id: string): Name | undefined {
    if (BRAKET_ID.test(id)) return "braket";
    if (IBM_ID.test(id)) return "ibm";
    return this.#named === "braket" ? undefined : this.#named;
  }

  #load(name: Name): Promise<Vendor> {
    return ensure(this.#loaded, name, () => VENDORS[name](this.#context));
  }
}

/** After the command, the order is Fluence's. */
export function namedVendor(variables: Variables): Name | undefined {
  if (variables[VARIABLES.command]) return "command";
  const type = variables[VARIABLES.qrmiType]?.toLowerCase() ?? "";
  if (type.startsWith("braket")) return "braket";
  if (type === "qiskit-runtime-service" || type === "ibm-quantum-compute-service") return "ibm";
  if (type === "iqm-server") return "iqm";
  const vendor = ALIASES.get(variables[VARIABLES.vendor]?.toLowerCase() ?? "");
  // With an ARN, a vendor such as IonQ is only the maker of one of Braket's devices.
  return variables[VARIABLES.arn] && vendor !== "ibm" && vendor !== "command" ? "braket" : vendor;
}
